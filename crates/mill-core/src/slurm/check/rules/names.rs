//! The names of nodes and partitions, across all lines.

use std::collections::HashMap;

use super::{MAX_ALIKE, error_if_tested_version};
use crate::diagnostic::{Code, Diagnostic, Finding, Severity};
use crate::slurm::Config;
use crate::slurm::config::node::hostlist;
use crate::slurm::config::partition::is_all;
use crate::slurm::hostlist::Hostlist;
use crate::slurm::hostlist::name_set::{NameSet, TooMany};
use crate::slurm::syntax::{Entry, Record};

/// The size of the controller's table of nodes.
const MAX_NODES: u64 = 65_536;

pub fn refused(config: &Config) -> Vec<Diagnostic> {
    let mut diagnostics = repeated_partitions(config);
    diagnostics.extend(too_many_nodes(config));
    if compare(config, &mut diagnostics).and_then(|()| shadowed(config, &mut diagnostics)).is_err()
    {
        let message = "the host lists multiply out to so many names that they weren't compared";
        diagnostics.push(Finding::note(Code::NamesNotCompared, message).into());
    }
    diagnostics
}

fn too_many_nodes(config: &Config) -> Option<Diagnostic> {
    let (version, mut total) = (config.version(), 0u64);
    let line = config.node_lines.iter().filter(|_| version.limits_node_count()).find(|line| {
        total = total.saturating_add(line.names().len());
        // Slurm's own test is off by one.
        total > MAX_NODES + 1
    })?;
    let message = format!("this line makes {total} nodes, and slurmctld exits above {MAX_NODES}");
    Some(error_if_tested_version(line.record.head.error(Code::TooManyNodes, message), version))
}

fn repeated_partitions(config: &Config) -> Vec<Diagnostic> {
    let mut seen = HashMap::new();
    let heads = config.partitions.iter().map(|partition| &partition.record.head);
    let repeat = |head: &'_ Entry, first: &Entry| {
        let message = format!("partition {} is already defined at {}", head.value(), first.place());
        head.error(Code::DuplicatePartition, message)
    };
    heads
        .filter_map(|head| Some(repeat(head, seen.insert(head.value(), head)?)))
        .take(MAX_ALIKE)
        .collect()
}

/// Nodes declared twice, and partitions that name nodes never declared.
fn compare(config: &Config, diagnostics: &mut Vec<Diagnostic>) -> Result<(), TooMany> {
    let version = config.version();
    // A node set may stand wherever a node may, so the two share their names.
    let sets = config.node_sets.iter().map(|set| (&set.head, hostlist(&set.head, version)));
    let sets: Vec<_> = sets.map(|(head, list)| (head, list.unwrap_or_default())).collect();
    let lines = config.node_lines.iter().map(|line| (&line.record.head, line.names()));
    let owners: Vec<_> = lines.chain(sets.iter().map(|(head, list)| (*head, list))).collect();

    let mut declared = NameSet::new(owners.iter().map(|(_, list)| *list))?;
    for repeat in declared.repeats().iter().take(MAX_ALIKE) {
        if let (Some((first, _)), Some((second, _))) =
            (owners.get(repeat.first), owners.get(repeat.second))
        {
            let message = format!("{} is already declared at {}", repeat.name, first.place());
            let is_tolerated = second.key == "NodeSet"
                && (first.key == "NodeSet" || version.allows_node_set_named_as_node());
            let severity = if is_tolerated { Severity::Warning } else { Severity::Error };
            diagnostics.push(second.mark(Finding::new(severity, Code::DuplicateNode, message)));
        }
    }
    if config.is_partial {
        return Ok(());
    }
    let in_use = |set: &&Record| {
        let mut lists = config.partitions.iter().filter_map(|partition| partition.value("Nodes"));
        lists.any(|list| list.split(',').any(|item| item == set.head.value()))
    };
    let partitions = config.partitions.iter().map(|partition| &partition.record);
    for record in partitions.chain(config.node_sets.iter().filter(in_use)) {
        let Some(entry) = record.entry("Nodes").filter(|entry| !is_all(entry.value())) else {
            continue;
        };
        match hostlist(entry, version) {
            Ok(list) => diagnostics.extend(declared.first_missing(&list)?.map(|name| {
                let message =
                    format!("{} names {name}, which no NodeName declares", record.head.text());
                entry.error(Code::PartitionUnknownNode, message)
            })),
            Err(diagnostic) => diagnostics.push(diagnostic),
        }
    }
    Ok(())
}

/// A node can't take the name that an earlier line gave as a `NodeHostname`.
fn shadowed(config: &Config, diagnostics: &mut Vec<Diagnostic>) -> Result<(), TooMany> {
    let lines = &config.node_lines;
    if lines.iter().all(|line| line.host_names.is_none()) {
        return Ok(());
    }
    // Two lists a line: its names at an even index, then its host names.
    let none = Hostlist::default();
    let lists =
        lines.iter().flat_map(|line| [line.names(), line.host_names.as_ref().unwrap_or(&none)]);
    for repeat in NameSet::new(lists)?.repeats() {
        if let (1, Some(host), 0, Some(node)) = (
            repeat.first % 2,
            lines.get(repeat.first / 2),
            repeat.second % 2,
            lines.get(repeat.second / 2),
        ) {
            let message = format!(
                "{} is already a NodeHostname at {}",
                repeat.name,
                host.record.head.place()
            );
            diagnostics.push(node.record.head.error(Code::DuplicateNode, message));
        }
    }
    Ok(())
}
