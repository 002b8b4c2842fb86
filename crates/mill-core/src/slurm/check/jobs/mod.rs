//! Why a plain job wouldn't run, though the daemons start and the nodes register.

mod defaults;
mod partitions;
mod power;

use std::cell::LazyCell;

use crate::diagnostic::Diagnostic;
use crate::slurm::Config;
use crate::slurm::config::node::Node;
use crate::slurm::config::node_index::NodeIndex;
use crate::slurm::config::partition::Partition;

pub fn obstacles(config: &Config) -> Vec<Diagnostic> {
    // What seems missing may be on a line that went unread.
    if config.is_partial || config.parser_problems().iter().any(|problem| problem.is_error()) {
        return Vec::new();
    }
    let index = LazyCell::new(|| NodeIndex::new(config));
    let members = |partition: &Partition| {
        let index = index.as_ref()?;
        Some(index.members(partition).into_iter().map(|number| &index.nodes[number]).collect())
    };
    (partitions::unusable(config, &members).into_iter())
        .chain(power::why_off(config, &members))
        .chain(defaults::unmeetable(config, &members))
        .collect()
}

/// Gives a partition's nodes, unless there are too many to list.
type Members<'a> = &'a dyn Fn(&Partition) -> Option<Vec<&'a Node<'a>>>;
