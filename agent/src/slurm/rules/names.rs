//! The names of nodes and partitions, across all lines.

use std::collections::HashMap;

use super::firm_if_known;
use crate::model::finding::{Finding, Severity};
use crate::slurm::name_set::{NameSet, TooMany};
use crate::slurm::node::hostlist;
use crate::slurm::partition::is_all;
use crate::slurm::syntax::Entry;
use crate::slurm::{Config, Remark, Version};

/// The size of the controller's table of nodes.
const MAX_NODES: u64 = 65_536;

pub fn refused(config: &Config) -> Vec<Remark> {
    let mut remarks = repeated_partitions(config);
    remarks.extend(too_many_nodes(config));
    if compare(config, &mut remarks).is_err() {
        let message = "the host lists multiply out to so many names that they weren't compared";
        remarks.push(Finding::note("names-not-compared", message).into());
    }
    remarks
}

fn too_many_nodes(config: &Config) -> Option<Remark> {
    let (version, mut total) = (config.version(), 0u64);
    let line = config.node_lines.iter().filter(|_| version > Version::V22_05).find(|line| {
        total = total.saturating_add(line.names().len());
        total > MAX_NODES
    })?;
    let message = format!("this line makes {total} nodes, and slurmctld exits above {MAX_NODES}");
    Some(firm_if_known(line.record.head.error("too-many-nodes", message), version))
}

fn repeated_partitions(config: &Config) -> Vec<Remark> {
    let mut seen = HashMap::new();
    let heads = config.partitions.iter().map(|partition| &partition.record.head);
    let repeat = |head: &'_ Entry, first: &Entry| {
        let message = format!("partition {} is already defined at {}", head.value(), first.place());
        head.error("duplicate-partition", message)
    };
    heads.filter_map(|head| Some(repeat(head, seen.insert(head.value(), head)?))).collect()
}

/// Nodes declared twice, and partitions that name nodes never declared.
fn compare(config: &Config, remarks: &mut Vec<Remark>) -> Result<(), TooMany> {
    let version = config.version();
    // A node set may stand wherever a node may, so the two share their names.
    let sets = config.node_sets.iter().map(|set| (&set.head, hostlist(&set.head, version)));
    let sets: Vec<_> = sets.map(|(head, list)| (head, list.unwrap_or_default())).collect();
    let lines = config.node_lines.iter().map(|line| (&line.record.head, line.names()));
    let owners: Vec<_> = lines.chain(sets.iter().map(|(head, list)| (*head, list))).collect();

    let mut declared = NameSet::new(owners.iter().map(|(_, list)| *list))?;
    for repeat in declared.repeats() {
        if let (Some((first, _)), Some((second, _))) =
            (owners.get(repeat.first), owners.get(repeat.second))
        {
            let message = format!("{} is already declared at {}", repeat.name, first.place());
            let is_tolerated =
                second.key == "NodeSet" && (first.key == "NodeSet" || version < Version::V23_02);
            let severity = if is_tolerated { Severity::Warning } else { Severity::Error };
            remarks.push(second.mark(Finding::new(severity, "duplicate-node", message)));
        }
    }
    for partition in config.partitions.iter().filter(|_| !config.is_partial) {
        let Some(entry) = partition.record.entry("Nodes").filter(|e| !is_all(e.value())) else {
            continue;
        };
        match hostlist(entry, version) {
            Ok(list) => remarks.extend(declared.stranger(&list)?.map(|name| {
                let partition = partition.name();
                let message =
                    format!("partition {partition} names {name}, which no NodeName declares");
                entry.error("partition-unknown-node", message)
            })),
            Err(remark) => remarks.push(remark),
        }
    }
    Ok(())
}
