//! Every node by name, for the rules that must tell the nodes of one line apart.

use std::collections::HashMap;

use crate::slurm::Config;
use crate::slurm::config::node::Node;
use crate::slurm::config::partition::Partition;
use crate::slurm::hostlist::{Hostlist, fold};

/// More than slurmctld takes.
const MAX_NODES: u64 = 70_000;

/// A node's number is its position in slurm.conf.
pub(crate) struct NodeIndex<'a> {
    pub nodes: Vec<Node<'a>>,
    numbers: HashMap<String, usize>,
}

impl<'a> NodeIndex<'a> {
    /// `None` if some nodes are unknown, or if there are too many to list.
    pub fn new(config: &'a Config) -> Option<Self> {
        let lines = config.node_lines.iter();
        let count = lines.clone().map(|line| line.names().len()).fold(0, u64::saturating_add);
        if config.is_partial || count > MAX_NODES {
            return None;
        }
        let nodes: Vec<_> = lines
            .flat_map(|line| line.names().names().map(move |name| Node { config, line, name }))
            .collect();
        let numbers = nodes.iter().map(|node| node.name.clone()).zip(0..).collect();
        Some(Self { nodes, numbers })
    }

    /// The declared nodes that `list` names, in order and once each.
    pub fn named_by(&self, list: &Hostlist) -> Vec<usize> {
        if list.len() > MAX_NODES {
            return self.matching(|node| list.contains(&node.name));
        }
        let mut named: Vec<_> =
            list.names().filter_map(|name| self.numbers.get(&name).copied()).collect();
        named.sort_unstable();
        named.dedup();
        named
    }

    pub fn members(&self, partition: &Partition) -> Vec<usize> {
        match self.nodes.first().and_then(|node| partition.plain_list(node.config)) {
            Some(list) => self.named_by(list),
            None => self.matching(|node| partition.contains(node)),
        }
    }

    fn matching(&self, test: impl Fn(&Node) -> bool) -> Vec<usize> {
        self.nodes.iter().zip(0..).filter(|(node, _)| test(node)).map(|(_, at)| at).collect()
    }

    /// As a host list for a message.
    pub fn describe(&self, numbers: &[usize]) -> String {
        fold(numbers.iter().map(|&number| self.nodes[number].name()))
    }
}
