//! Whether a job that names no partition gets one in which it can run.

use std::time::Duration;

use super::Members;
use crate::diagnostic::{Code, Diagnostic, Finding};
use crate::slurm::Config;
use crate::slurm::config::node::starts_like;
use crate::slurm::config::partition::Partition;
use crate::slurm::syntax::number;

const CODE: Code = Code::NoUsablePartition;

pub fn unusable(config: &Config, members: Members) -> Option<Diagnostic> {
    let Some(first) = config.partitions.first() else {
        let message = "the cluster has no partition, so Slurm refuses every job; a PartitionName \
                       of DEFAULT, in any case, only sets defaults";
        let file = config.sources().next().map(|(name, _)| name.into());
        return Some(Finding { file, ..Finding::warning(CODE, message) }.into());
    };
    // These may choose a job's partition.
    if ["all_partitions", "partition", "lua"]
        .iter()
        .any(|name| config.loads("JobSubmitPlugins", name))
    {
        return None;
    }
    let Some(default) = config.partitions.iter().rfind(|partition| is_set(partition, "Default"))
    else {
        let message = "no partition has Default=YES, so Slurm refuses every job that names none";
        return Some(first.record.head.warning(CODE, message));
    };
    let (key, cause) = obstacle(config, default, members)?;
    let message = format!(
        "the default partition {} {cause}, so a job that names no other never runs",
        default.name()
    );
    Some(default.record.entry_to_mark(&[key]).warning(CODE, message))
}

fn is_set(partition: &Partition, key: &str) -> bool {
    partition.value(key).and_then(number::boolean) == Some(true)
}

fn obstacle(
    config: &Config,
    partition: &Partition,
    members: Members,
) -> Option<(&'static str, String)> {
    let has = |key| Some((key, format!("has {}", partition.record.entry(key)?.text())));
    let count = |key| partition.record.number(key, u32::MAX);
    let state = partition.value("State").unwrap_or("UP");
    let is_redirected = partition.value("Alternate").is_some() && !starts_like(state, "DOWN");
    if !starts_like(state, "UP") {
        return has("State").filter(|_| !is_redirected);
    }
    if is_set(partition, "ReqResv") {
        return has("ReqResv");
    }
    let no_time = ["MaxTime", "DefaultTime"]
        .into_iter()
        .find(|key| partition.time_limit(key) == Some(Duration::ZERO));
    let no_room = ["MaxNodes", "MaxCPUsPerNode", "MaxCPUsPerSocket"]
        .into_iter()
        .find(|key| count(key) == Some(0));
    if let Some(key) = no_time.or(no_room) {
        return has(key);
    }
    if count("MinNodes").zip(count("MaxNodes")).is_some_and(|(least, most)| least > most) {
        return Some(("MinNodes", "has a MinNodes above its MaxNodes".into()));
    }
    // With MaxNodeCount, nodes may join while the cluster runs.
    let size = members(partition).filter(|_| config.value("MaxNodeCount").is_none())?.len();
    match count("MinNodes") {
        _ if size == 0 => Some(("Nodes", "has no nodes".into())),
        Some(least) if least > size as u64 => {
            Some(("MinNodes", format!("has {size} nodes and MinNodes={least}")))
        }
        _ => None,
    }
}
