//! The controller reads gres.conf on behalf of every cloud node, and dies of what slurmd would.

use std::collections::HashSet;

use crate::diagnostic::Diagnostic;
use crate::slurm::Config;
use crate::slurm::check::gres;
use crate::slurm::config::gres::Supplies;
use crate::slurm::config::node::Node;

/// Nodes differ only in their line and in the gres.conf lines naming them, so a few stand for all.
const MAX_SAMPLES: usize = 256;

/// A node for each kind of `Gres`, and one for each `NodeName=` line of gres.conf.
pub fn samples(config: &Config) -> impl Iterator<Item = Node<'_>> {
    let mut seen = HashSet::new();
    let lines = config.node_lines.iter();
    let kinds = lines
        .filter(move |line| seen.insert((line.value("Gres"), line.is_cloud(), line.shape().cpus)));
    let by_kind = kinds.filter_map(|line| Some(Node { config, line, name: line.names().nth(0)? }));
    let named = config.gres_lines.iter().filter_map(|line| line.nodes.as_ref()?.nth(0));
    by_kind
        .take(MAX_SAMPLES)
        .chain(named.take(MAX_SAMPLES).filter_map(|name| config.node_named(&name)))
}

pub fn refused(config: &Config) -> Option<Diagnostic> {
    config.gres_types().next()?;
    samples(config).filter(Node::is_cloud).find_map(|node| {
        let read = || {
            let supplies = Supplies::of(&node)?;
            let cpus = node.line.shape().cpus;
            if let Some(diagnostic) = supplies.lines.iter().find_map(|supply| supply.exceeds(cpus))
            {
                return Err(diagnostic);
            }
            match supplies.autodetect {
                Some(entry) if !config.version().allows_autodetect_on_cloud_nodes() => {
                    let message = "slurmctld 22.05 exits if AutoDetect applies to a cloud node; \
                                   list the devices with File";
                    Err(entry.error("gres-conflict", message))
                }
                Some(_) => Ok(()),
                None => gres::merge(&node, &supplies).map(drop),
            }
        };
        read().err()
    })
}
