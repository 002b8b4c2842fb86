//! Disks and snapshots, and who may attach a disk.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::machine_types::MachineType;
use super::{
    Compute, Image, bad_request, in_use, instances, invalid, link, name_in, operations, path_of,
    resources, schedules,
};
use crate::api::Call;
use crate::cloud::{Cloud, ZONE};
use crate::http::{Reply, merge, number, str_of};
use crate::machines::Machine;
use crate::vm::Disk;

const TYPES: [&str; 9] = [
    "pd-standard",
    "pd-balanced",
    "pd-ssd",
    "pd-extreme",
    "hyperdisk-balanced",
    "hyperdisk-balanced-high-availability",
    "hyperdisk-extreme",
    "hyperdisk-ml",
    "hyperdisk-throughput",
];
const SMALLEST_HYPERDISK_GB: u64 = 4;
const BLANK_DISK_GB: u64 = 500;

/// A disk that a test adds, for VMs to attach by name.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PersistentDisk {
    /// Such as `pd-ssd`.
    #[serde(rename = "type")]
    pub kind: String,
    pub size_gb: u64,
    /// `projects/P/global/images/NAME`.
    pub source_image: Option<String>,
}

impl PersistentDisk {
    pub(crate) fn add(&self, cloud: &mut Cloud, name: &str) {
        let kind = link(&format!("zones/{ZONE}/diskTypes/{}", self.kind));
        let mut disk = json!({"status": "READY", "type": kind, "sizeGb": self.size_gb.to_string()});
        if let Some(image) = &self.source_image {
            disk["sourceImage"] = link(&path_of(image, "global/images")).into();
        }
        resources::add(cloud, &format!("zones/{ZONE}/disks/{name}"), disk);
    }
}

/// Unless the emulator is strict, a disk of the default zone is found from any other zone too.
pub fn locate(cloud: &Cloud, path: &str) -> String {
    let elsewhere = format!("zones/{ZONE}/disks/{}", name_in(path));
    let is_missing = |path| resources::find(cloud, path).is_none();
    let moves = !cloud.options.strict
        && path.contains("/disks/")
        && is_missing(path)
        && !is_missing(&elsewhere);
    if moves { elsewhere } else { path.into() }
}

/// The VMs that attach each disk, by its name.
pub type Users<'a> = HashMap<&'a str, Vec<&'a Machine>>;

pub fn users<'a>(cloud: &'a Cloud, only: Option<&str>) -> Users<'a> {
    let mut users = Users::new();
    for machine in cloud.machines.iter() {
        let names = machine.disks().filter_map(|disk| disk.source.as_deref());
        for name in names.filter(|name| only.is_none_or(|only| only == *name)) {
            users.entry(name).or_default().push(machine);
        }
    }
    users
}

pub fn type_of(disk: &Value) -> &str {
    name_in(str_of(&disk["type"]))
}

/// Checks a new disk's type, source and size.
pub fn prepare(cloud: &mut Cloud, call: &Call, disk: &mut Value) -> Result<(), Reply> {
    let kind =
        Some(type_of(disk)).filter(|kind| !kind.is_empty()).unwrap_or("pd-standard").to_owned();
    if !TYPES.contains(&kind.as_str()) {
        return Err(invalid(
            "resource.type",
            &disk["type"],
            "The referenced diskType resource cannot be found.",
        ));
    }
    let least = read_source(cloud, call, disk)?;
    let size = number(&disk["sizeGb"]).or(least).unwrap_or(BLANK_DISK_GB);
    if size < least.unwrap_or(1) {
        let why = format!(
            "Requested disk size cannot be smaller than the image size ({} GB)",
            least.unwrap_or(1)
        );
        return Err(invalid("resource.sizeGb", &disk["sizeGb"], &why));
    }
    if kind.starts_with("hyperdisk-") && size < SMALLEST_HYPERDISK_GB {
        return Err(bad_request(&format!(
            "Disk size cannot be smaller than 4 GB for disk type {kind}."
        )));
    }
    disk["resourcePolicies"] = schedules::resolve(cloud, call, disk)?.into();
    let kind = link(&format!("{}/diskTypes/{kind}", call.route.scope));
    merge(disk, json!({"status": "READY", "type": kind, "sizeGb": size.to_string()}));
    Ok(())
}

/// Resolves the image or snapshot that a disk is made from, and returns its size.
fn read_source(cloud: &mut Cloud, call: &Call, disk: &mut Value) -> Result<Option<u64>, Reply> {
    for (field, collection) in [("sourceImage", "images"), ("sourceSnapshot", "snapshots")] {
        let Some(reference) = disk[field].as_str() else { continue };
        let path = path_of(reference, &format!("global/{collection}"));
        call.require(cloud, &format!("compute.{collection}.useReadOnly"), &path)?;
        let source = resources::ready_if_known(cloud, &path)?;
        disk[field] =
            source.map_or_else(|| link(&path).into(), |source| source["selfLink"].clone());
        let size = source.and_then(|source| number(&source["diskSizeGb"]));
        return Ok(Some(size.unwrap_or(Image::default().size_gb)));
    }
    Ok(None)
}

/// Checks that VMs of a type can attach the existing disk that an `AttachedDisk` names.
pub fn attach(
    cloud: &mut Cloud,
    call: &Call,
    attached: &Value,
    to: &MachineType,
    count: usize,
) -> Result<Disk, Reply> {
    let path = locate(
        cloud,
        &path_of(str_of(&attached["source"]), &format!("{}/disks", call.route.scope)),
    );
    let is_read_only = attached["mode"] == "READ_ONLY";
    call.require(
        cloud,
        if is_read_only { "compute.disks.useReadOnly" } else { "compute.disks.use" },
        &path,
    )?;
    let (name, kind) = (name_in(&path), type_of(resources::ready(cloud, &path)?));
    to.check_disk_type(kind)?;
    if is_read_only && kind.starts_with("hyperdisk-") && kind != "hyperdisk-ml" {
        return Err(bad_request(&format!(
            "A disk of type {kind} cannot be attached in read-only mode."
        )));
    }
    if count > 1 && !is_read_only {
        return Err(bad_request("Several instances can attach a disk only in read-only mode."));
    }
    let conflicts = |disk: &Disk| {
        disk.source.as_deref() == Some(name) && !(is_read_only && disk.mode == "READ_ONLY")
    };
    if let Some(user) = cloud.machines.iter().find(|machine| machine.disks().any(conflicts)) {
        return Err(in_use(&path, &instances::path(user)));
    }
    Ok(Disk { source: Some(name.into()), ..as_attached(attached, kind) })
}

/// A disk of this type as its VM sees it. It has no device name yet unless the request gave one.
pub fn as_attached(attached: &Value, kind: &str) -> Disk {
    let text = |key: &str, default: &str| attached[key].as_str().unwrap_or(default).to_owned();
    Disk {
        device_name: text("deviceName", ""),
        interface: text("interface", "SCSI"),
        mode: text("mode", "READ_WRITE"),
        kind: kind
            .replace("pd-standard", "persistent")
            .replace("pd-", "persistent-")
            .to_uppercase(),
        source: None,
        auto_delete: attached["autoDelete"] == true,
    }
}

pub fn resize(cloud: &mut Cloud, call: &Call) -> Result<String, Reply> {
    let asked = &call.request.object()?["sizeGb"];
    let now = number(&resources::ready(cloud, &call.route.resource())?["sizeGb"]);
    let size = number(asked).filter(|size| Some(*size) > now);
    let size = size.ok_or_else(|| {
        invalid("sizeGb", asked, "New disk size must be larger than the existing size.")
    })?;
    resources::amend(cloud, call, json!({"sizeGb": size.to_string()}))
}

pub fn snapshot(cloud: &mut Cloud, call: &Call) -> Result<String, Reply> {
    let (mut snapshot, disk) = (call.request.object()?, call.route.resource());
    snapshot["sourceDisk"] = disk.as_str().into();
    call.require(cloud, "compute.snapshots.create", crate::iam::THE_PROJECT)?;
    let path = resources::create(cloud, call, "global/snapshots", snapshot)?;
    Ok(operations::run(cloud, call, &disk, move |cloud| _ = cloud.compute.unready.remove(&path)))
}

pub fn prepare_snapshot(cloud: &mut Cloud, call: &Call, snapshot: &mut Value) -> Result<(), Reply> {
    let source = path_of(str_of(&snapshot["sourceDisk"]), "disks");
    call.require(cloud, "compute.disks.createSnapshot", &source)?;
    let disk = resources::ready(cloud, &source)?;
    let fields = json!({"status": "READY", "diskSizeGb": disk["sizeGb"], "sourceDisk": disk["selfLink"], "sourceDiskId": disk["id"]});
    merge(snapshot, fields);
    Ok(())
}

impl Compute {
    pub fn delete_disks_of(&mut self, machine: &Machine) {
        for name in
            machine.disks().filter(|disk| disk.auto_delete).filter_map(|disk| disk.source.as_ref())
        {
            self.resources.remove(&format!("zones/{}/disks/{name}", machine.spec.zone));
        }
    }
}
