//! Time limits against the life of a class's VMs.

use std::time::Duration;

use crate::cluster::node_class::file::ClassFile;
use crate::cluster::node_class::instance_options::Provisioning;
use crate::diagnostic::{Code, Diagnostic};
use crate::slurm::Config;
use crate::slurm::node::Node;
use crate::text::rounded;

const PREEMPTIBLE_LIFE: Duration = Duration::from_secs(24 * 3600);

/// The job that wakes a node is placed before the agent runs, so only MaxTime can protect it.
/// `nodes` are those of `class`.
pub fn compare(config: &Config, nodes: &[Node], class: &ClassFile) -> Vec<Diagnostic> {
    let spec = &class.class;
    let is_legacy = spec.provisioning() == Some(Provisioning::Preemptible);
    let Some(life) = spec.max_run_duration.or(is_legacy.then_some(PREEMPTIBLE_LIFE)) else {
        return Vec::new();
    };
    let too_long = config.partitions().iter().filter_map(|partition| {
        let allowed = match partition.time_limit("MaxTime") {
            Some(limit) if limit <= life => return None,
            Some(limit) => format!("for {}", rounded(limit)),
            None => "without limit".into(),
        };
        nodes.iter().find(|node| partition.contains(node))?;
        let message = format!(
            "jobs in partition {} may run {allowed}, but the VMs of {} are stopped after {}; set a MaxTime below that",
            partition.name(),
            class.file,
            rounded(life)
        );
        Some(partition.record.entry_to_mark(&["MaxTime"]).warning(Code::MaxTimeExceedsLife, message))
    });
    too_long.collect()
}
