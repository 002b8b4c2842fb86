//! What the controller holds against the GRES that a node reports.

use std::collections::BTreeSet;

use super::merge::Resource;
use crate::diagnostic::{Code, Diagnostic};
use crate::slurm::config::cores;
use crate::slurm::config::gres::{GresEntry, is_shared};
use crate::slurm::config::node::Node;
use crate::slurm::config::shape::Shape;

pub struct GresRejection {
    /// Slurm's text. For some faults it has none.
    pub reason: Option<String>,
    pub diagnostic: Diagnostic,
}

/// Only the first fault is named. `shape` is the one that slurmd reports.
pub fn rejection(node: &Node, resources: &[Resource], shape: Shape) -> Option<GresRejection> {
    let mut all: Vec<_> = resources.iter().filter_map(|r| about(node, r, shape)).collect();
    all.sort_by_key(|rejection| rejection.reason.is_none());
    let first = all.into_iter().next();
    let per_gpu = node.line.record.number("RestrictedCoresPerGPU", u16::MAX).unwrap_or(0);
    if per_gpu == 0 {
        return first;
    }
    // Slurm lets the outcome of this step overwrite that of the steps before it.
    let own = restricted_cores(node, resources, per_gpu, shape)?;
    let message = "RestrictedCoresPerGPU needs gpu lines in gres.conf, each with enough Cores";
    let reason = first.and_then(|first| first.reason).into_iter().chain([own]);
    Some(GresRejection {
        reason: Some(reason.collect::<Vec<_>>().join(", ")),
        diagnostic: node
            .line
            .record
            .entry_to_mark(&["RestrictedCoresPerGPU"])
            .error(Code::GresCores, message),
    })
}

fn about(node: &Node, resource: &Resource, shape: Shape) -> Option<GresRejection> {
    let (name, declared) = (resource.declared.name, resource.declared.count);
    let reported = resource.reported();
    if reported < declared {
        let cause = match name {
            "gpu" => {
                "one counts only if gres.conf has Name=gpu with its File, and any declared Type"
            }
            "mps" | "shard" => {
                "its lines in gres.conf must name the gpu files, with an even share each"
            }
            _ => "gres.conf spells its name in another case",
        };
        let message = format!("slurmd will report {reported} of {declared} {name}: {cause}");
        return Some(GresRejection {
            reason: Some(format!(
                "gres/{name} count reported lower than configured ({reported} < {declared})"
            )),
            diagnostic: node.line.record.entry_to_mark(&["Gres"]).error(Code::GresLow, message),
        });
    }
    if !has_topology(resource) || is_shared(name) {
        return None;
    }
    // The controller read gres.conf for a cloud node as it started, and looks again only if the
    // types don't add up.
    let is_lax = !node.config.version().validates_gres_layout();
    let mut layout = resource.supplied.iter().filter_map(|gres_entry| {
        let cores = if is_lax { None } else { bad_cores(node, gres_entry, shape) };
        cores.or_else(|| bad_links(node, gres_entry, declared))
    });
    match node.is_cloud() {
        true if is_lax => None,
        true if resource.declared.types.is_empty() => None,
        _ => layout.next().or_else(|| bad_type(node, resource)),
    }
}

fn has_topology(resource: &Resource) -> bool {
    let mut lines = resource.supplied.iter();
    lines.any(|line| !line.files.is_empty() && (line.kind.is_some() || line.cores().is_some()))
}

fn bad_cores(node: &Node, gres_entry: &GresEntry, shape: Shape) -> Option<GresRejection> {
    let entry = gres_entry.cores()?;
    let Some(cores) = cores::parse(entry.value(), shape.cores()) else {
        let message = format!("the node has {} cores, numbered from 0", shape.cores());
        return Some(GresRejection {
            reason: None,
            diagnostic: entry.error(Code::GresCores, message),
        });
    };
    let size = shape.cores_per_socket;
    let mut sockets = cores.iter().map(|core| core / size);
    let socket = sockets.find(|s| cores.range(s * size..(s + 1) * size).count() as u64 != size)?;
    let (first, last) = (socket * size, (socket + 1) * size - 1);
    let reason = format!(
        "gres/{} GRES core specification {} for node {} doesn't match socket boundaries. \
         (Socket {socket} is cores {first}-{last})",
        gres_entry.name.to_ascii_lowercase(),
        cores::format(&cores),
        node.name,
    );
    let message = format!("Cores must cover whole sockets, and one is cores {first}-{last}");
    Some(GresRejection { reason: Some(reason), diagnostic: entry.error(Code::GresCores, message) })
}

fn bad_links(node: &Node, gres_entry: &GresEntry, devices: u64) -> Option<GresRejection> {
    let entry =
        gres_entry.line.record.entry("Link").or_else(|| gres_entry.line.record.entry("Links"))?;
    let link = |text: &str| text.parse::<i32>().ok().filter(|link| (-2..=1023).contains(link));
    // slurmd drops a list that is malformed, or doesn't mark exactly one device as itself.
    let links: Vec<i32> = entry.value().split(',').map(link).collect::<Option<_>>()?;
    if links.iter().filter(|&&link| link == -1).count() != 1 || links.len() as u64 <= devices {
        return None;
    }
    let (text, node) = (entry.value(), &node.name);
    let message = format!("Links has {} entries, but the node declares {devices}", links.len());
    Some(GresRejection {
        reason: Some(format!(
            "Invalid GRES Links value ({text}) on node {node}: i={devices} >= link_len={devices}."
        )),
        diagnostic: entry.error(Code::GresLinks, message),
    })
}

/// slurmd matches types in any case, and the controller doesn't.
fn bad_type(node: &Node, resource: &Resource) -> Option<GresRejection> {
    let (name, types) = (resource.declared.name, &resource.declared.types);
    let is_declared = |kind: &str| types.iter().any(|&(declared, _)| declared == kind);
    let (gres_entry, kind) = resource
        .supplied
        .iter()
        .find_map(|s| Some((s, s.kind.filter(|kind| !is_declared(kind))?)))?;

    let records = resource.supplied.iter().map(|gres_entry| (gres_entry.kind, gres_entry.count));
    let records: Vec<_> = records.chain(resource.implied.iter().copied()).collect();
    let reason = if records.len() > 1 {
        types.iter().find_map(|&(kind, wanted)| {
            let found: u64 = records.iter().filter(|r| r.0 == Some(kind)).map(|r| r.1).sum();
            (found < wanted)
                .then(|| format!("gres/{name}:{kind} count too low ({found} < {wanted})"))
        })?
    } else if node.config.version().validates_gres_layout() {
        format!("gres/{name} type ({kind}) reported but not configured")
    } else {
        return None;
    };
    let message = format!("slurm.conf spells the type {kind} in another case; make them the same");
    let diagnostic = gres_entry.line.record.entry_to_mark(&["Type"]).error(Code::GresType, message);
    Some(GresRejection { reason: Some(reason), diagnostic })
}

/// Slurm's Reason, if the node can't spare the `per_gpu` cores of `RestrictedCoresPerGPU`.
fn restricted_cores(
    node: &Node,
    resources: &[Resource],
    per_gpu: u64,
    shape: Shape,
) -> Option<String> {
    let (start, name) = (format!("RestrictedCoresPerGPU={per_gpu}"), &node.name);
    if !node.config.enables_gres("gpu") {
        return Some(format!("{start} but no gpus on node {name}"));
    }
    // For a cloud node the controller read gres.conf as it started, with the declared shape.
    let shape = if node.is_cloud() { node.line.shape() } else { shape };
    let has_good_cores = |gres_entry: &&GresEntry| bad_cores(node, gres_entry, shape).is_none();
    let is_kept = |gpu: &&Resource| {
        !node.config.version().drops_topology_on_bad_cores()
            || gpu.supplied.iter().all(|gres_entry| has_good_cores(&gres_entry))
    };
    let gpu = resources.iter().find(|r| r.declared.name == "gpu" && has_topology(r));
    let Some(gpu) = gpu.filter(is_kept) else {
        return Some(format!("{start} but the gpus given don't have any topology on node {name}."));
    };
    let mut taken = specialised(node);
    // The controller stops taking in cores at the first line whose cores it rejects.
    let lines = gpu.supplied.iter().take_while(has_good_cores);
    lines.enumerate().find_map(|(index, gres_entry)| {
        let cores = cores::parse(gres_entry.cores()?.value(), node.line.shape().cores())?;
        let wanted = usize::try_from(per_gpu.saturating_mul(gres_entry.count)).ok()?;
        let got = cores.into_iter().filter(|&core| taken.insert(core)).take(wanted).count();
        (got < wanted).then(|| {
            format!(
                "RestrictedCoresPerGPU: We can't restrict {per_gpu} core(s) per gpu. GPU {}({index}) \
                 doesn't have access to that many unique cores ({got}).",
                gres_entry.kind.unwrap_or("(null)")
            )
        })
    })
}

/// The cores that `CPUSpecList` or `CoreSpecCount` keep for the system.
fn specialised(node: &Node) -> BTreeSet<u64> {
    let (line, shape) = (&node.line.record, node.line.shape());
    if let Some(cpus) = line.value("CPUSpecList").and_then(|list| cores::parse(list, shape.cpus)) {
        let per_core = if shape.cpus > shape.cores() { shape.threads_per_core } else { 1 };
        return cpus.into_iter().map(|cpu| cpu / per_core).collect();
    }
    let count = line.number("CoreSpecCount", u16::MAX).unwrap_or(0);
    let from_first = node.config.option("SchedulerParameters", "spec_cores_first").is_some();
    // One from each socket in turn, from the last core down.
    let pick = |turn: u64| {
        let core = turn % shape.sockets * shape.cores_per_socket + turn / shape.sockets;
        if from_first { core } else { shape.cores() - 1 - core }
    };
    (0..if count < shape.cores() { count } else { 1 }).map(pick).collect()
}
