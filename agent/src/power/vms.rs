//! Finds the VMs of a cluster's nodes, with calls that grow with the question and not the cluster.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use futures_util::future::try_join_all;
use mill_core::cluster::names;
use mill_gce::compute::Instance;
use mill_gce::{Deadline, Explain};

use super::CONCURRENCY;
use super::cluster::{Cluster, TIMEOUT};

/// For a search of the other zones that is only a precaution.
const PRECAUTION_TIMEOUT: Duration = Duration::from_secs(2);

pub type Vms = BTreeMap<String, Instance>;

/// Every VM in `zone` that is named like a node of this cluster, whoever owns it.
pub async fn in_zone(cluster: &Cluster, zone: &str, end: Deadline) -> Result<Vms> {
    let compute = cluster.compute().in_zone(zone);
    let vms = compute.instances(&node_pattern(cluster), end.step(TIMEOUT)).await;
    Ok(vms.explain(&format!("list the VMs in {zone}"))?.into_iter().map(by_name).collect())
}

/// The VMs of these names in the zone of new nodes, and maybe others there.
pub async fn named(cluster: &Cluster, names: &[&str], end: Deadline) -> Result<Vms> {
    named_in_zone(cluster, &cluster.place.zone, names, end).await
}

/// A few are read one by one: Google charges a list for each VM that its filter leaves out.
pub async fn named_in_zone(
    cluster: &Cluster,
    zone: &str,
    names: &[&str],
    end: Deadline,
) -> Result<Vms> {
    if names.len() > CONCURRENCY {
        return in_zone(cluster, zone, end).await;
    }
    let compute = cluster.compute().in_zone(zone);
    let vms =
        try_join_all(names.iter().map(|name| compute.instance(name, end.step(TIMEOUT)))).await;
    Ok(vms
        .explain(&format!("look for VMs in {zone}"))?
        .into_iter()
        .flatten()
        .map(by_name)
        .collect())
}

/// The VMs of these nodes, wherever they are: `node-zone` may have changed since one was made,
/// or be out of reach. A node that is not in the result has no VM.
pub async fn find(cluster: &Cluster, names: &[&str], end: Deadline) -> Result<Vms> {
    let mut vms = named(cluster, names, end).await?;
    let missing: Vec<_> = names.iter().copied().filter(|name| !vms.contains_key(*name)).collect();
    let pattern = match missing.len() {
        0 => return Ok(vms),
        1..=CONCURRENCY => missing.join("|"),
        _ => node_pattern(cluster),
    };
    let deadline = match cluster.is_zone_known {
        true => Deadline::after(PRECAUTION_TIMEOUT),
        false => end.step(TIMEOUT),
    };
    match matching_in_any_zone(cluster, &pattern, deadline).await {
        Ok(found) => merge(cluster, &mut vms, found),
        Err(error) if cluster.is_zone_known => tracing::warn!("{error:#}"),
        Err(error) => return Err(error.context("`node-zone` is not known")),
    }
    Ok(vms)
}

/// This cluster's VMs in all zones.
pub async fn in_any_zone(cluster: &Cluster, end: Deadline) -> Result<Vms> {
    matching_in_any_zone(cluster, &node_pattern(cluster), end.step(TIMEOUT)).await
}

/// Where two zones have a VM of one name, this cluster's own counts, and else the first.
pub fn merge(cluster: &Cluster, vms: &mut Vms, more: Vms) {
    for (name, vm) in more {
        if vms.get(&name).is_none_or(|first| !cluster.owns(first) && cluster.owns(&vm)) {
            vms.insert(name, vm);
        }
    }
}

async fn matching_in_any_zone(cluster: &Cluster, pattern: &str, deadline: Deadline) -> Result<Vms> {
    let this = &cluster.this_vm;
    let pattern = format!("({pattern}|{})", this.name);
    let found = cluster.compute().instances_in_any_zone(&pattern, deadline).await;
    let mut found = found.explain("look for VMs in the other zones")?;
    // A second cluster of this name has VMs with the same names and labels as this one's.
    if let Some(twin) = found.iter().find(|vm| vm.name == this.name && vm.zone() != this.zone) {
        anyhow::bail!("{} has a {} too, so VMs in other zones may be its", twin.zone(), this.name);
    }
    found.retain(|vm| cluster.owns(vm));
    Ok(found.into_iter().map(by_name).collect())
}

/// A cluster's name is plain in a regular expression.
fn node_pattern(cluster: &Cluster) -> String {
    format!("{}.*", names::node_prefix(&cluster.name))
}

fn by_name(vm: Instance) -> (String, Instance) {
    (vm.name.clone(), vm)
}
