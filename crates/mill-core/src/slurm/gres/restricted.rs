//! `RestrictedCoresPerGPU`, which keeps some cores of each GPU for jobs that use it.

use std::collections::BTreeSet;

use super::validate::{bad_cores, has_topology};
use super::{Resource, cores};
use crate::slurm::node::Node;
use crate::slurm::shape::Shape;

/// Slurm's Reason, if the node can't spare `per_gpu` cores.
pub fn restricted_cores(
    node: &Node,
    resources: &[Resource],
    per_gpu: u64,
    shape: Shape,
) -> Option<String> {
    let (start, name) = (format!("RestrictedCoresPerGPU={per_gpu}"), &node.name);
    if !node.config.enables_gres("gpu") {
        return Some(format!("{start} but no gpus on node {name}"));
    }
    let Some(gpu) = resources.iter().find(|r| r.declared.name == "gpu" && has_topology(r)) else {
        return Some(format!("{start} but the gpus given don't have any topology on node {name}."));
    };
    let mut taken = specialised(node);
    // The controller stops taking in cores at the first line whose cores it rejects.
    let lines = gpu.supplied.iter().take_while(|supply| bad_cores(node, supply, shape).is_none());
    lines.enumerate().find_map(|(index, supply)| {
        let cores = cores::parse(supply.cores()?.value(), node.line.shape().cores())?;
        let wanted = usize::try_from(per_gpu.saturating_mul(supply.count)).ok()?;
        let got = cores.into_iter().filter(|&core| taken.insert(core)).take(wanted).count();
        (got < wanted).then(|| {
            format!(
                "RestrictedCoresPerGPU: We can't restrict {per_gpu} core(s) per gpu. GPU {}({index}) \
                 doesn't have access to that many unique cores ({got}).",
                supply.kind.unwrap_or("(null)")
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
