//! The controller reads gres.conf on behalf of every cloud node, and dies of what slurmd would.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};

use crate::diagnostic::{Code, Diagnostic};
use crate::slurm::Config;
use crate::slurm::check::gres;
use crate::slurm::config::gres::GresEntries;
use crate::slurm::config::node::{Node, NodeLine};
use crate::slurm::config::node_index::NodeIndex;
use crate::slurm::syntax::Entry;

/// Nodes differ only in their line and in the gres.conf lines naming them, so a few stand for all.
const MAX_SAMPLES: usize = 256;

/// A node for each kind of `Gres`, and one for each `NodeName=` line of gres.conf.
pub fn samples(config: &Config) -> impl Iterator<Item = Node<'_>> {
    let mut seen = HashSet::new();
    let lines = config.node_lines.iter();
    let kinds = lines.filter(move |line| seen.insert(kind(line)));
    let by_kind = kinds.filter_map(|line| Some(Node { config, line, name: line.names().nth(0)? }));
    let named = config.gres_lines.iter().filter_map(|line| line.nodes.as_ref()?.nth(0));
    by_kind
        .take(MAX_SAMPLES)
        .chain(named.take(MAX_SAMPLES).filter_map(|name| config.node_named(&name)))
}

/// The nodes whose `Gres` and whose lines in gres.conf are alike, as numbers in `index`.
pub fn groups(config: &Config, index: &NodeIndex) -> Vec<Vec<usize>> {
    let (mut digests, hasher) = (vec![0u64; index.nodes.len()], RandomState::new());
    for line in &config.gres_lines {
        let Some(nodes) = &line.nodes else { continue };
        let content = hasher.hash_one(line.record.own.iter().map(Entry::text).collect::<Vec<_>>());
        for number in index.named_by(nodes) {
            digests[number] = hasher.hash_one((digests[number], content));
        }
    }
    let mut groups = HashMap::<_, Vec<usize>>::new();
    for (number, (node, digest)) in index.nodes.iter().zip(digests).enumerate() {
        groups.entry((kind(node.line), digest)).or_default().push(number);
    }
    let mut groups: Vec<_> = groups.into_values().collect();
    groups.sort_unstable();
    groups.truncate(MAX_SAMPLES);
    groups
}

/// An index, if gres.conf tells some nodes from others.
pub fn index_if_needed(config: &Config) -> Option<NodeIndex<'_>> {
    config.gres_lines.iter().find(|line| line.nodes.is_some())?;
    NodeIndex::new(config)
}

fn kind(line: &NodeLine) -> (Option<&str>, bool, u64) {
    (line.value("Gres"), line.is_cloud(), line.shape().cpus)
}

pub fn refused(config: &Config) -> Option<Diagnostic> {
    config.gres_types().next()?;
    let index = index_if_needed(config);
    let of_groups = index.iter().flat_map(|index| {
        groups(config, index).into_iter().map(|group| index.nodes[group[0]].clone())
    });
    samples(config).chain(of_groups).filter(Node::is_cloud).find_map(|node| {
        let read = || {
            let gres_entries = GresEntries::of(&node)?;
            let cpus = node.line.shape().cpus;
            if let Some(diagnostic) =
                gres_entries.lines.iter().find_map(|gres_entry| gres_entry.exceeds(cpus))
            {
                return Err(diagnostic);
            }
            match gres_entries.autodetect {
                Some(entry) if !config.version().allows_autodetect_on_cloud_nodes() => {
                    let message = "slurmctld 22.05 exits if AutoDetect applies to a cloud node; \
                                   list the devices with File";
                    Err(entry.error(Code::GresConflict, message))
                }
                Some(_) => Ok(()),
                None => gres::merge(&node, &gres_entries).map(drop),
            }
        };
        read().err()
    })
}
