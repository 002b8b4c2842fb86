//! `topology/tree`: switches, over nodes or over other switches.

use std::collections::{HashMap, HashSet};

use super::{Islands, fault};
use crate::diagnostic::Diagnostic;
use crate::slurm::Version;
use crate::slurm::config::node::hostlist;
use crate::slurm::config::node_index::NodeIndex;
use crate::slurm::syntax::Record;

const MAX_NAME: usize = 64;
/// Slurm goes over the switches this many times to find their levels.
const MAX_PASSES: usize = 21;
/// Beyond this many links and nodes, the tree isn't followed.
const MAX_STEPS: usize = 4 << 20;

#[derive(Default)]
struct Switch {
    nodes: Vec<usize>,
    children: Vec<usize>,
}

/// The nodes under each switch that has no parent.
pub fn islands(
    records: &[&Record],
    index: Option<&NodeIndex>,
    version: Version,
) -> Result<Islands, Diagnostic> {
    let numbers: HashMap<_, _> =
        records.iter().map(|record| record.head.value()).zip(0..).collect();
    let (mut switches, mut steps) = (Vec::new(), 0);
    for record in records {
        let switch = read(record, &numbers, index, version)?;
        steps += switch.nodes.len() + switch.children.len();
        if steps > MAX_STEPS {
            return Ok(everything(index));
        }
        switches.push(switch);
    }
    if let Some(at) = first_without_level(&switches) {
        let head = &records[at].head;
        return Err(fault(head, format!("the switches under {} form a loop", head.value())));
    }

    let children: HashSet<_> = switches.iter().flat_map(|switch| &switch.children).collect();
    let mut islands = Vec::new();
    for root in (0..switches.len()).filter(|at| !children.contains(at)) {
        let (mut pending, mut seen, mut nodes) = (vec![root], HashSet::new(), Vec::new());
        while let Some(switch) = pending.pop().map(|at| &switches[at]) {
            steps += switch.nodes.len() + switch.children.len();
            nodes.extend(&switch.nodes);
            pending.extend(switch.children.iter().filter(|&&child| seen.insert(child)));
        }
        if steps > MAX_STEPS {
            return Ok(everything(index));
        }
        nodes.sort_unstable();
        islands.push(nodes);
    }
    Ok(islands)
}

fn everything(index: Option<&NodeIndex>) -> Islands {
    vec![(0..index.map_or(0, |index| index.nodes.len())).collect()]
}

fn read(
    record: &Record,
    numbers: &HashMap<&str, usize>,
    index: Option<&NodeIndex>,
    version: Version,
) -> Result<Switch, Diagnostic> {
    let (head, name) = (&record.head, record.head.value());
    if name.len() > MAX_NAME && version.limits_switch_names() {
        return Err(fault(head, format!("a switch's name has more than {MAX_NAME} characters")));
    }
    match (record.entry("Nodes"), record.entry("Switches")) {
        (Some(_), Some(both)) => {
            Err(fault(both, format!("switch {name} has both Nodes and Switches")))
        }
        (None, None) if version.has_dynamic_topology() => Ok(Switch::default()),
        (None, None) => Err(fault(head, format!("switch {name} has neither Nodes nor Switches"))),
        (Some(entry), None) => {
            let list = hostlist(entry, version)?;
            let nodes = index.map(|index| index.named_by(&list)).unwrap_or_default();
            Ok(Switch { nodes, children: Vec::new() })
        }
        (None, Some(entry)) => {
            let list = hostlist(entry, version)?;
            let number = |child: String| match numbers.get(child.as_str()) {
                Some(&number) => Ok(number),
                None => Err(fault(
                    entry,
                    format!("switch {name} names {child}, which no SwitchName defines"),
                )),
            };
            let children: Vec<_> =
                list.names().take(MAX_STEPS).map(number).collect::<Result<_, _>>()?;
            match children.is_empty() {
                true => Err(fault(entry, format!("switch {name} has nothing under it"))),
                false => Ok(Switch { nodes: Vec::new(), children }),
            }
        }
    }
}

/// A switch gets its level once all its children have theirs.
fn first_without_level(switches: &[Switch]) -> Option<usize> {
    let mut has_level: Vec<_> = switches.iter().map(|switch| switch.children.is_empty()).collect();
    for _ in 0..MAX_PASSES {
        for (at, switch) in switches.iter().enumerate() {
            has_level[at] = has_level[at] || switch.children.iter().all(|&child| has_level[child]);
        }
    }
    has_level.iter().position(|has| !has)
}
