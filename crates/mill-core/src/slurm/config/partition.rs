//! Partitions and node sets.

use std::sync::Arc;
use std::time::Duration;

use crate::slurm::Config;
use crate::slurm::config::node::Node;
use crate::slurm::hostlist::Hostlist;
use crate::slurm::syntax::{Record, number};

/// A `PartitionName=` line with its defaults applied.
#[derive(Debug)]
pub struct Partition {
    pub(crate) record: Record,
    /// Shared, because one `DEFAULT` line may give a long list to many partitions.
    pub(super) nodes: Arc<Hostlist>,
}

impl Partition {
    pub fn name(&self) -> &str {
        self.record.head.value()
    }

    /// A key of the line or of the defaults before it, in any case.
    pub fn value(&self, key: &str) -> Option<&str> {
        self.record.value(key)
    }

    /// `MaxTime` or `DefaultTime`, unless it is unset or infinite.
    pub fn time_limit(&self, key: &str) -> Option<Duration> {
        number::time_limit(self.value(key)?).filter(|&limit| limit != Duration::MAX)
    }

    /// Whether `Nodes` takes in `node`: by name, by `ALL` or through a `NodeSet`.
    pub fn contains(&self, node: &Node) -> bool {
        self.value("Nodes").is_some_and(is_all)
            || self.nodes.contains(node.name())
            || self.sets(node.config).any(|set| set_contains(set, node))
    }

    /// `Nodes`, unless it has `ALL` or a `NodeSet`.
    pub(super) fn plain_list(&self, config: &Config) -> Option<&Hostlist> {
        let is_all = self.value("Nodes").is_some_and(is_all);
        (!is_all && self.sets(config).next().is_none()).then_some(&self.nodes)
    }

    fn sets<'a>(&self, config: &'a Config) -> impl Iterator<Item = &'a Record> {
        config.node_sets.iter().filter(|set| self.nodes.contains(set.head.value()))
    }
}

pub(crate) fn is_all(nodes: &str) -> bool {
    nodes.eq_ignore_ascii_case("ALL")
}

/// A list that can't be read is reported on loading, and holds nobody.
pub(crate) fn lenient(config: &Config, nodes: &str) -> Hostlist {
    Hostlist::parse(nodes, config.version()).unwrap_or_default()
}

fn set_contains(set: &Record, node: &Node) -> bool {
    let named = |nodes| is_all(nodes) || lenient(node.config, nodes).contains(node.name());
    let features = node.line.record.entry_to_mark(&["Feature", "Features"]);
    let has =
        |wanted| features.key != "NodeName" && features.value().split(',').any(|f| f == wanted);
    set.value("Nodes").is_some_and(named) || set.value("Feature").is_some_and(has)
}
