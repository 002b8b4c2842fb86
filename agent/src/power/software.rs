//! The software disk of new nodes: one that they share, or a copy for each.

use std::time::Duration;

use anyhow::{Context, Result};
use mill_core::cluster::names::device;
use mill_core::cluster::settings::elastic::Software;
use mill_gce::compute::Disk;
use mill_gce::{Deadline, Explain};
use serde_json::{Value, json};

use super::Outcomes;
use crate::power::cluster::Cluster;

/// The entry for `disks` that gives `count` more VMs their software.
pub async fn attachment(
    cluster: &Cluster,
    software: &Software,
    count: usize,
    deadline: Deadline,
    outcomes: &mut Outcomes,
) -> Result<Option<Value>> {
    // Google makes no new disk read-only. The node mounts it so.
    let copy = |image: &str, kind: Option<&str>| json!({"deviceName": device::SOFTWARE, "autoDelete": true, "initializeParams": {"sourceImage": image, "diskType": kind}});
    Ok(match software {
        Software::None => None,
        Software::Image(image) => Some(copy(image, None)),
        Software::CopyOf(name) => {
            let disk = cluster
                .compute()
                .disk(name, deadline)
                .await
                .explain(&format!("read the software disk {name}"))?;
            let image = disk.source_image.as_deref();
            let image = image.with_context(|| {
                format!("the disk {name} was not made from an image; set `node-software-image`")
            })?;
            Some(copy(image, Some(disk.kind()).filter(|kind| kind.starts_with("pd-"))))
        }
        Software::Shared(name) => {
            // Only for the warning, so it must not hold the nodes up.
            let disk = cluster.compute().disk(name, Deadline::after(Duration::from_secs(2))).await;
            if let Some(message) = disk.ok().and_then(|disk| crowding(name, &disk, count)) {
                outcomes.warn("software-disk-crowded", message);
            }
            Some(
                json!({"deviceName": device::SOFTWARE, "autoDelete": false, "mode": "READ_ONLY", "source": name}),
            )
        }
    })
}

fn crowding(name: &str, disk: &Disk, more: usize) -> Option<String> {
    let limit = most_readers(disk.kind(), disk.size_gb.parse().ok()?)?;
    let readers = disk.users.len() + more;
    (readers > limit).then(|| {
        format!(
            "{readers} VMs would share the software disk {name}, but a {} disk is good for {limit}; \
             set `node-software-copies` to true to give each node a disk of its own",
            disk.kind()
        )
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
