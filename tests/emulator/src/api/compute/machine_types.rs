//! Machine types: their sizes, their built-in GPUs, and the disks that each series takes.
//!
//! Every zone offers the same types, and any number of vCPUs passes.

use serde_json::{Value, json};

use super::{bad_request, catalog_id, is_offered, link, not_found};
use crate::api::Call;
use crate::cloud::Cloud;
use crate::http::Reply;

/// The Persistent Disk types that a series takes, the default first.
type DiskTypes = &'static [&'static str];
const ALL_PD: DiskTypes = &["pd-standard", "pd-balanced", "pd-ssd", "pd-extreme"];
const SOLID_STATE_PD: DiskTypes = &["pd-balanced", "pd-ssd"];
const BALANCED_PD: DiskTypes = &["pd-balanced"];
const NO_PD: DiskTypes = &[];

/// A series, its GiB for each vCPU as `standard`, `highmem` and `highcpu`, and its disk types.
const SERIES: [(&str, [f64; 3], DiskTypes); 21] = [
    ("a2", [7.0; 3], ALL_PD),
    ("a3", [9.0; 3], SOLID_STATE_PD),
    ("c2", [4.0; 3], ALL_PD),
    ("c2d", [4.0, 8.0, 2.0], ALL_PD),
    ("c3", [4.0, 8.0, 2.0], SOLID_STATE_PD),
    ("c3d", [4.0, 8.0, 2.0], SOLID_STATE_PD),
    ("c4", [3.75, 7.75, 2.0], NO_PD),
    ("c4a", [4.0, 8.0, 2.0], NO_PD),
    ("c4d", [3.875, 7.875, 1.875], NO_PD),
    ("e2", [4.0, 8.0, 1.0], ALL_PD),
    ("g2", [4.0; 3], SOLID_STATE_PD),
    ("h3", [4.0; 3], BALANCED_PD),
    ("h4d", [3.75, 7.75, 3.75], NO_PD),
    ("m1", [24.0; 3], ALL_PD),
    ("n1", [3.75, 6.5, 0.9], ALL_PD),
    ("n2", [4.0, 8.0, 1.0], ALL_PD),
    ("n2d", [4.0, 8.0, 1.0], ALL_PD),
    ("n4", [4.0, 8.0, 2.0], NO_PD),
    ("n4d", [4.0, 8.0, 2.0], NO_PD),
    ("t2a", [4.0; 3], ALL_PD),
    ("t2d", [4.0; 3], ALL_PD),
];

pub struct MachineType {
    pub name: String,
    series: &'static str,
    pub cpus: usize,
    memory_mb: usize,
    /// The accelerator type and count that come with it.
    pub gpus: Option<(&'static str, usize)>,
    disk_types: DiskTypes,
}

impl MachineType {
    pub fn named(name: &str) -> Option<Self> {
        let spelled_out = if name.starts_with("custom-") { &format!("n1-{name}") } else { name };
        let words: Vec<_> = spelled_out.split('-').collect();
        let (series, gib, disk_types) = SERIES.into_iter().find(|series| series.0 == words[0])?;
        let count =
            |word: &str| word.parse().ok().filter(|count: &usize| (1..=1 << 24).contains(count));
        let sized = |cpus: usize, gib: f64| (cpus, (cpus as f64 * gib * 1024.0).round() as usize);
        let mut gpus = None;
        let (cpus, memory_mb) = match (series, &words[1..]) {
            ("e2", ["micro"]) => (2, 1024),
            ("e2", ["small"]) => (2, 2048),
            ("e2", ["medium"]) => (2, 4096),
            ("a2" | "a3", [shape @ ("highgpu" | "ultragpu" | "megagpu"), size]) => {
                let (model, cpus, memory_gib) = match (series, *shape) {
                    ("a2", "ultragpu") => ("nvidia-a100-80gb", 12, 170),
                    ("a2", _) => ("nvidia-tesla-a100", 12, 85),
                    _ => ("nvidia-h100-80gb", 26, 234),
                };
                let count = count(size.strip_suffix('g')?)?;
                gpus = Some((model, count));
                (cpus * count, memory_gib * 1024 * count)
            }
            (_, ["custom", cpus, memory] | ["custom", cpus, memory, "ext"]) => {
                (count(cpus)?, count(memory)?)
            }
            (_, [shape, cpus] | [shape, cpus, "lssd"]) => {
                let shapes = [&["standard"][..], &["highmem", "ultramem"], &["highcpu"]];
                sized(count(cpus)?, gib[shapes.iter().position(|names| names.contains(shape))?])
            }
            _ => return None,
        };
        if series == "g2" {
            gpus = Some(("nvidia-l4", if [24, 48, 96].contains(&cpus) { cpus / 12 } else { 1 }));
        }
        Some(Self { name: name.into(), series, cpus, memory_mb, gpus, disk_types })
    }

    pub fn on_offer(cloud: &Cloud, name: &str) -> Option<Self> {
        let has_gpus = |kind: &Self| kind.gpus.is_none_or(|(model, _)| is_offered(cloud, model));
        Self::named(name).filter(|kind| is_offered(cloud, name) && has_gpus(kind))
    }

    pub fn default_disk_type(&self) -> &'static str {
        self.disk_types.first().unwrap_or(&"hyperdisk-balanced")
    }

    pub fn check_disk_type(&self, kind: &str) -> Result<(), Reply> {
        match kind.starts_with("pd-") && !self.disk_types.contains(&kind) {
            true => Err(bad_request(&format!(
                "{kind} disk type cannot be used by {} machine type.",
                self.name
            ))),
            false => Ok(()),
        }
    }

    /// The regional quota that its vCPUs count against.
    pub fn cpu_metric(&self) -> String {
        match self.series {
            "e2" | "g2" | "n1" => "CPUS".into(),
            series => format!("{}_CPUS", series.to_uppercase()),
        }
    }
}

pub fn get(cloud: &Cloud, call: &Call) -> Result<Value, Reply> {
    let (path, zone) = (call.route.resource(), super::name_in(&call.route.scope));
    let kind = MachineType::on_offer(cloud, call.route.name()).ok_or_else(|| not_found(&path))?;
    let mut shown = json!({
        "kind": "compute#machineType",
        "id": catalog_id(&kind.name),
        "name": kind.name,
        "zone": zone,
        "guestCpus": kind.cpus,
        "memoryMb": kind.memory_mb,
        "isSharedCpu": kind.name.matches('-').count() == 1,
        "architecture": if ["c4a", "t2a"].contains(&kind.series) { "ARM64" } else { "X86_64" },
        "selfLink": link(&path),
    });
    if let Some((model, count)) = kind.gpus {
        shown["accelerators"] =
            json!([{"guestAcceleratorType": model, "guestAcceleratorCount": count}]);
    }
    Ok(shown)
}
