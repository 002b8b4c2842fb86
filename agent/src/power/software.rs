//! The software disk of new nodes: one that they share, or a copy for each.

use std::time::Duration;

use anyhow::{Context, Result};
use mill_core::catalog::disk::{self, MIN_HYPERDISK_GB, PD_SSD, PD_STANDARD};
use mill_core::cluster::names::device;
use mill_core::cluster::settings::elastic::Software;
use mill_gce::compute::Disk;
use mill_gce::{Deadline, Explain};
use serde_json::{Value, json};

use super::cluster::{Cluster, TIMEOUT};

/// For a read that only serves a warning, and so must not hold the nodes up.
const GLANCE_LIMIT: Duration = Duration::from_secs(3);

/// The setting, with what Google says of the disk or image that it names.
pub enum SoftwareSource<'a> {
    None,
    Image { image: &'a str, size_gb: Option<u64> },
    CopyOf { name: &'a str, disk: Disk },
    Shared { name: &'a str, disk: Option<Disk> },
}

impl<'a> SoftwareSource<'a> {
    /// Reads no more than VMs of `machine_types` need.
    pub async fn read(
        cluster: &Cluster,
        software: &'a Software,
        machine_types: &[&str],
        end: Deadline,
    ) -> Result<Self> {
        let (compute, deadline) = (cluster.compute(), end.step(TIMEOUT));
        let all_take_ssd = machine_types.iter().all(|machine| disk::may_attach(machine, PD_SSD));
        let what = |name| format!("read the software disk {name}");
        Ok(match software {
            Software::None => Self::None,
            Software::Image(image) if all_take_ssd => Self::Image { image, size_gb: None },
            // Without the right to read the image, its own size may well do.
            Software::Image(image) => {
                Self::Image { image, size_gb: compute.image_size_gb(image, deadline).await.ok() }
            }
            Software::CopyOf(name) => {
                let disk = compute.disk(name, deadline).await.explain(&what(name))?;
                image_of(name, &disk)?;
                Self::CopyOf { name, disk }
            }
            Software::Shared(name) => {
                let deadline = if all_take_ssd { Deadline::once(GLANCE_LIMIT) } else { deadline };
                Self::Shared { name, disk: compute.disk(name, deadline).await.ok() }
            }
        })
    }

    /// The entry for `disks` of a VM of `machine_type`.
    pub fn attachment(&self, machine_type: &str) -> Result<Option<Value>> {
        Ok(Some(match self {
            Self::None => return Ok(None),
            Self::Image { image, size_gb } => {
                let has_default = disk::may_attach(machine_type, PD_STANDARD);
                copy(image, disk::preferred(machine_type).filter(|_| !has_default), *size_gb)
            }
            Self::CopyOf { name, disk } => copy_of(name, disk, machine_type)?,
            Self::Shared { name, disk: Some(disk) } if !self.is_shared_by(machine_type) => {
                let why =
                    || format!("{machine_type} takes no {} disk, and needs a copy", disk.kind());
                copy_of(name, disk, machine_type).with_context(why)?
            }
            Self::Shared { name, .. } => json!({
                "deviceName": device::SOFTWARE,
                "autoDelete": false,
                "mode": "READ_ONLY",
                "source": name,
            }),
        }))
    }

    pub fn is_shared_by(&self, machine_type: &str) -> bool {
        let fits = |disk: &Disk| disk::may_attach(machine_type, disk.kind());
        matches!(self, Self::Shared { disk, .. } if disk.as_ref().is_none_or(fits))
    }

    /// A warning, if `more` VMs would be too many for the shared disk.
    pub fn crowding(&self, more: usize) -> Option<String> {
        let Self::Shared { name, disk: Some(disk) } = self else { return None };
        let limit = most_readers(disk.kind(), disk.size_gb.parse().ok()?)?;
        let readers = disk.users.len() + more;
        (more > 0 && readers > limit).then(|| {
            format!(
                "{readers} VMs would share the software disk {name}, but a {} disk is good for \
                 {limit}; set `node-software-copies` to true to give each node a disk of its own",
                disk.kind()
            )
        })
    }
}

fn image_of<'a>(name: &str, disk: &'a Disk) -> Result<&'a str> {
    disk.source_image.as_deref().with_context(|| {
        format!("the disk {name} was not made from an image; set `node-software-image`")
    })
}

fn copy_of(name: &str, disk: &Disk, machine_type: &str) -> Result<Value> {
    let same = Some(disk.kind())
        .filter(|kind| disk::is_persistent_disk(kind) && disk::may_attach(machine_type, kind));
    let kind = same.or(disk::preferred(machine_type));
    Ok(copy(image_of(name, disk)?, kind, disk.size_gb.parse().ok()))
}

/// Google makes no new disk read-only, so the node mounts it so. `size_gb` holds the image.
fn copy(image: &str, kind: Option<&str>, size_gb: Option<u64>) -> Value {
    let is_hyperdisk = kind.is_some_and(|kind| !disk::is_persistent_disk(kind));
    let size_gb = size_gb.filter(|_| is_hyperdisk).map(|size| size.max(MIN_HYPERDISK_GB));
    json!({
        "deviceName": device::SOFTWARE,
        "autoDelete": true,
        "initializeParams": {
            "sourceImage": image,
            "diskType": kind,
            "diskSizeGb": size_gb.map(|size| size.to_string()),
        },
    })
}

/// Google's limit, or its recommendation where it sets none.
fn most_readers(kind: &str, size_gb: u64) -> Option<usize> {
    Some(match (kind, size_gb) {
        ("pd-balanced" | "pd-standard", _) => 10,
        ("pd-ssd", _) => 100,
        ("hyperdisk-ml", ..=512) => 2500,
        ("hyperdisk-ml", ..=1536) => 1000,
        ("hyperdisk-ml", ..=2048) => 600,
        ("hyperdisk-ml", ..=4096) => 300,
        ("hyperdisk-ml", ..=16_384) => 128,
        ("hyperdisk-ml", _) => 30,
        _ if kind.starts_with("hyperdisk-") => 1,
        _ => return None,
    })
}
