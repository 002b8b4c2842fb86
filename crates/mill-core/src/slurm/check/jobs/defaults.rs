//! Defaults for memory and CPUs that no node of a partition can meet.

use std::ptr;

use super::Members;
use crate::diagnostic::{Code, Diagnostic};
use crate::slurm::Config;
use crate::slurm::config::gres::Declared;
use crate::slurm::config::node::NodeLine;
use crate::slurm::config::partition::Partition;
use crate::slurm::syntax::{Entry, number};

/// Each partition with a default costs a walk over its nodes.
const MAX_PARTITIONS: usize = 1000;

/// A setting that is in force in a partition.
#[derive(Clone, Copy)]
struct Limit<'a> {
    entry: &'a Entry,
    amount: u64,
}

struct Scope<'a> {
    config: &'a Config,
    partition: &'a Partition,
    /// Otherwise a request is only compared with a node's RealMemory.
    allocates_memory: bool,
}

pub fn unmeetable(config: &Config, members: Members) -> Vec<Diagnostic> {
    let mut diagnostics = Vec::new();
    for partition in config.partitions.iter().take(MAX_PARTITIONS) {
        let scope = Scope::new(config, partition);
        let memory = scope.limit(&["DefMemPerNode", "DefMemPerCPU"]);
        let most = scope.limit(&["MaxMemPerNode", "MaxMemPerCPU"]);
        let per_gpu = ["DefMemPerGPU", "DefCpuPerGPU"].map(|key| scope.limit(&[key]));
        if [memory, most].iter().chain(&per_gpu).all(Option::is_none) {
            continue;
        }
        let mut lines: Vec<_> =
            members(partition).into_iter().flatten().map(|node| node.line).collect();
        lines.dedup_by(|a, b| ptr::eq(*a, *b));

        let mut report = |limit: Limit, cause: Option<String>| {
            let (setting, name) = (limit.entry.text(), partition.name());
            let message = |cause| format!("in partition {name}, {setting} {cause}");
            diagnostics.extend(
                cause.map(|cause| limit.entry.warning(Code::DefaultTooLarge, message(cause))),
            );
        };
        if let Some(limit) = memory {
            report(limit, on_all(&lines, |line| scope.memory_shortfall(limit, line)));
        }
        if let Some(limit) = most {
            report(limit, on_all(&lines, |line| scope.above_maximum(limit, memory, line)));
        }
        lines.retain(|line| gpus(line) > 0 && config.select_type().contains("cons_tres"));
        for limit in per_gpu.into_iter().flatten() {
            report(limit, on_all(&lines, |line| scope.gpu_shortfall(limit, line)));
        }
    }
    diagnostics
}

/// The first line's fault, if every line has one.
fn on_all(lines: &[&NodeLine], fault: impl Fn(&NodeLine) -> Option<String>) -> Option<String> {
    lines.iter().all(|line| fault(line).is_some()).then(|| fault(lines.first()?))?
}

fn gpus(line: &NodeLine) -> u64 {
    Declared::on(line).iter().find(|gres| gres.name == "gpu").map_or(0, |gres| gres.count)
}

fn describe_memory(line: &NodeLine) -> String {
    match line.job_memory_mib() {
        all if all == line.memory_mib() => format!("RealMemory={all}"),
        rest => format!("RealMemory less MemSpecLimit ({rest})"),
    }
}

impl<'a> Scope<'a> {
    fn new(config: &'a Config, partition: &'a Partition) -> Self {
        let shares_nodes = config.select_type().contains("cons_");
        let own = partition.value("SelectTypeParameters").filter(|_| shares_nodes);
        let resources = own.or_else(|| config.value("SelectTypeParameters"));
        let allocates_memory =
            resources.map_or(shares_nodes, |list| list.to_ascii_lowercase().contains("_memory"));
        Self { config, partition, allocates_memory }
    }

    /// The first of `keys` that the partition sets, else the first that the cluster does.
    fn limit(&self, keys: &[&str]) -> Option<Limit<'a>> {
        let limit = |entry: &'a Entry| {
            Some(Limit { entry, amount: number::unsigned(entry.value(), u64::MAX)? })
        };
        let own = keys.iter().find_map(|key| self.partition.record.entry(key)).and_then(limit);
        let general = || keys.iter().find_map(|key| self.config.entry(key)).and_then(limit);
        // On a partition, 0 for each node reads as unset.
        let own = own.filter(|own| own.amount > 0 || !own.entry.key.ends_with("PerNode"));
        own.or_else(general).filter(|limit| limit.amount > 0)
    }

    fn cpus(&self, line: &NodeLine) -> u64 {
        line.job_cpus()
            .min(self.partition.record.number("MaxCPUsPerNode", u32::MAX).unwrap_or(u64::MAX))
    }

    fn memory_shortfall(&self, limit: Limit, line: &NodeLine) -> Option<String> {
        let refused = "with no --mem is refused or never runs";
        if limit.amount > line.memory_mib() {
            return Some(format!(
                "exceeds RealMemory={}, so every job {refused}",
                line.memory_mib()
            ));
        }
        let cpus = if limit.entry.key == "DefMemPerCPU" { self.cpus(line) } else { 1 };
        if !self.allocates_memory || limit.amount.saturating_mul(cpus) <= line.job_memory_mib() {
            return None;
        }
        let (memory, most) = (describe_memory(line), line.job_memory_mib() / cpus.max(1));
        Some(match cpus {
            1 => format!("exceeds {memory}, so every job {refused}"),
            _ => format!(
                "times {cpus} CPUs exceeds {memory}, so a whole-node job {refused}; use at most {most}"
            ),
        })
    }

    fn above_maximum(
        &self,
        most: Limit,
        default: Option<Limit>,
        line: &NodeLine,
    ) -> Option<String> {
        let is_per_cpu = most.entry.key == "MaxMemPerCPU";
        let (asked, source) = match default {
            // Slurm gives such a job more CPUs instead.
            Some(default) if is_per_cpu && default.entry.key == "DefMemPerCPU" => return None,
            Some(default) => (default.amount, default.entry.key),
            // Even where memory isn't allocated.
            None => (line.job_memory_mib(), "a whole node's memory, the default"),
        };
        if is_per_cpu {
            let cpus = self.cpus(line);
            return (asked > most.amount.saturating_mul(cpus)).then(|| {
                format!("times {cpus} CPUs is below {source}, so a job with no --mem is refused")
            });
        }
        (asked > most.amount)
            .then(|| format!("is below {source}, so a job with no --mem waits for ever"))
    }

    fn gpu_shortfall(&self, limit: Limit, line: &NodeLine) -> Option<String> {
        let (available, shown) = match limit.entry.key {
            "DefMemPerGPU" if !self.allocates_memory => return None,
            "DefMemPerGPU" => (line.job_memory_mib(), describe_memory(line)),
            _ => (self.cpus(line), format!("the {} CPUs", self.cpus(line))),
        };
        let gpus = gpus(line);
        (limit.amount.saturating_mul(gpus) > available).then(|| {
            format!(
                "times {gpus} GPUs exceeds {shown}, so a job for all of a node's GPUs is refused"
            )
        })
    }
}
