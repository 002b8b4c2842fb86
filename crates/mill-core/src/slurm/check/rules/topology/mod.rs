//! topology.conf: what stops the daemons, and which nodes no job can reach.

mod groups;
mod tree;

use super::error_if_tested_version;
use super::plugin_files::is_present;
use super::survey::{Effect, Survey};
use crate::diagnostic::{Code, Diagnostic};
use crate::slurm::Config;
use crate::slurm::config::node_index::NodeIndex;
use crate::slurm::syntax::keys::{BLOCKS, RINGS, SWITCHES};
use crate::slurm::syntax::{Entry, Record};

const FILE: &str = "topology.conf";

/// Sets of nodes, by their numbers in the index. One job's nodes must all be in one set.
type Islands = Vec<Vec<usize>>;

pub fn check(survey: &mut Survey) {
    let (config, version) = (survey.config, survey.config.version());
    if version.reads_topology_yaml() && !survey.lacks("topology.yaml") {
        return;
    }
    survey.diagnostics.extend(unknown_topologies(config));
    let Some(plugin) = config.entry("TopologyPlugin") else { return };
    let (table, unit) = match plugin.value().replacen("topology_", "topology/", 1).as_str() {
        "topology/tree" => (&SWITCHES, "switch"),
        "topology/block" => (&BLOCKS, "block"),
        "topology/ring" => (&RINGS, "ring"),
        "topology/hypercube" => {
            is_present(survey, plugin, FILE, Effect::BothExit);
            return;
        }
        "topology/3d_torus" | "topology/torus3d" => {
            let message = "this plugin needs a topology.yaml, or a build for three dimensions";
            return survey.report(plugin.error(Code::BadTopology, message), Effect::BothExit);
        }
        _ => return,
    };
    if !is_present(survey, plugin, FILE, Effect::BothExit) {
        return;
    }
    let Some(parsed) = survey.parse(FILE, table).filter(|parsed| !parsed.is_partial) else {
        return;
    };
    let (sizes, records): (Vec<_>, Vec<_>) =
        parsed.records.iter().partition(|record| record.head.key == "BlockSizes");
    if records.is_empty() {
        return survey.diagnostics.push(empty(config, plugin, unit));
    }

    let index = NodeIndex::new(config);
    let islands = unique_names(&records).and_then(|()| match unit {
        "switch" => tree::islands(&records, index.as_ref(), version),
        "block" => groups::blocks(&records, sizes.last().map(|r| &r.head), index.as_ref(), version),
        _ => groups::rings(&records, index.as_ref(), version),
    });
    match (islands, index) {
        (Err(fault), _) => survey.diagnostics.push(error_if_tested_version(fault, version)),
        (Ok(islands), Some(index)) if !is_optional(config) => {
            survey.diagnostics.extend(unreachable(config, &index, &islands, plugin, unit));
        }
        (Ok(_), _) => {}
    }
}

/// With `TopoOptional`, only a job that asks for switches is placed by them.
fn is_optional(config: &Config) -> bool {
    config.option("TopologyParam", "TopoOptional").is_some()
}

fn fault(entry: &Entry, cause: String) -> Diagnostic {
    entry.error(Code::BadTopology, format!("{cause}, so the daemons exit"))
}

/// Without topology.yaml, the only topology is called `default`.
fn unknown_topologies(config: &Config) -> Option<Diagnostic> {
    let nodes = config.node_lines.iter().map(|line| &line.record);
    let records = nodes.chain(config.partitions.iter().map(|partition| &partition.record));
    let entry = records
        .filter_map(|record| record.entry("Topology"))
        .find(|entry| !matches!(entry.value().split(':').next(), Some("" | "default")))?;
    let cause = "there is no topology.yaml to define this topology".into();
    Some(error_if_tested_version(fault(entry, cause), config.version()))
}

fn empty(config: &Config, plugin: &Entry, unit: &str) -> Diagnostic {
    let (version, cause) = (config.version(), format!("{FILE} has no {unit}"));
    if version.has_dynamic_topology() {
        error_if_tested_version(fault(plugin, cause), version)
    } else if unit == "switch" && version.refuses_jobs_without_switches() && !is_optional(config) {
        plugin.warning(Code::TopologyUnreachable, format!("{cause}, so Slurm refuses every job"))
    } else {
        plugin.warning(Code::TopologyUnused, format!("{cause}, so the plugin does nothing"))
    }
}

fn unique_names(records: &[&Record]) -> Result<(), Diagnostic> {
    let mut seen = std::collections::HashMap::new();
    records.iter().map(|record| &record.head).try_for_each(|head| {
        match seen.insert(head.value(), head) {
            Some(first) => Err(fault(
                head,
                format!("{} is already defined at {}", head.value(), first.place()),
            )),
            None => Ok(()),
        }
    })
}

fn unreachable(
    config: &Config,
    index: &NodeIndex,
    islands: &Islands,
    plugin: &Entry,
    unit: &str,
) -> Vec<Diagnostic> {
    let mut is_reached = vec![false; index.nodes.len()];
    for &number in islands.iter().flatten() {
        is_reached[number] = true;
    }
    // A node may name its own place, which this doesn't follow.
    let is_left_out =
        |&at: &usize| !is_reached[at] && index.nodes[at].line.value("Topology").is_none();
    let left_out: Vec<_> = (0..index.nodes.len()).filter(is_left_out).collect();
    let mut diagnostics = Vec::new();
    if !left_out.is_empty() {
        let nodes = index.describe(&left_out);
        let message = format!("no {unit} in {FILE} has {nodes}, so Slurm refuses every job there");
        diagnostics.push(plugin.warning(Code::TopologyUnreachable, message));
    }
    let may_span = config.partitions.iter().filter(|partition| {
        islands.len() > 1 && partition.record.number("MaxNodes", u32::MAX) != Some(1)
    });
    for partition in may_span {
        let mut members = index.members(partition);
        members.retain(|&number| is_reached[number]);
        if !islands.iter().any(|island| members.iter().all(|at| island.binary_search(at).is_ok())) {
            let message = format!(
                "no {unit} in {FILE} reaches all nodes of partition {}, so Slurm refuses a job \
                 that is larger than one {unit}",
                partition.name()
            );
            diagnostics.push(plugin.warning(Code::TopologyUnreachable, message));
        }
    }
    diagnostics
}
