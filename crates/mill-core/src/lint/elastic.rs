//! What a config needs for its nodes to be created and deleted on demand.

use std::collections::BTreeMap;

use super::class_of;
use super::classes::Classes;
use crate::cluster::names::NODE_PATTERN;
use crate::cluster::node_class::file::ClassFile;
use crate::diagnostic::{Code, Diagnostic};
use crate::slurm::Config;

pub fn check(config: &Config, classes: &Classes) -> Vec<Diagnostic> {
    [needed_classes(config, classes), power_saving(config)].concat()
}

fn needed_classes(config: &Config, classes: &Classes) -> Vec<Diagnostic> {
    let mut used = BTreeMap::new();
    for line in &config.node_lines {
        for class in
            line.names().samples().filter_map(|name| class_of(config, &name).map(String::from))
        {
            used.entry(class).or_insert(line);
        }
    }
    let mut diagnostics = Vec::new();
    for (name, line) in used.into_iter().filter(|(_, line)| line.is_cloud() && is_elastic(config)) {
        match classes.get(&name) {
            Some(file) => diagnostics.extend(file.missing_machine_type().map(Diagnostic::from)),
            None => {
                let message =
                    format!("no VM can be made for these nodes without {}", ClassFile::path(&name));
                diagnostics.push(line.record.head.error(Code::ClassNeeded, message));
            }
        }
    }
    diagnostics
}

/// Whether the agent is what creates this cluster's nodes.
fn is_elastic(config: &Config) -> bool {
    config.value("ResumeProgram").is_some_and(|path| path.ends_with("/slurm_resume.sh"))
}

fn power_saving(config: &Config) -> Vec<Diagnostic> {
    let mut diagnostics = Vec::new();
    let cloud_lines: Vec<_> = config.node_lines.iter().filter(|line| line.is_cloud()).collect();
    let Some(program) = config.entry("ResumeProgram").filter(|_| !cloud_lines.is_empty()) else {
        return diagnostics;
    };
    // From 23.11, slurmctld always takes a cloud node's address from its registration.
    let learns_addresses = config.version().learns_cloud_addresses()
        || config.option("SlurmctldParameters", "cloud_reg_addrs").is_some()
        || config.option("CommunicationParameters", "NoAddrCache").is_some();
    if !learns_addresses {
        let message = "Slurm would keep a node's old address when its VM is recreated; add \
                       cloud_reg_addrs to SlurmctldParameters, or NoAddrCache to CommunicationParameters";
        diagnostics.push(program.error(Code::AddressNotLearned, message));
    }
    if !is_elastic(config) {
        return diagnostics;
    }
    if config.version().hides_powered_down_nodes()
        && config.option("PrivateData", "cloud").is_none()
    {
        let message = "this Slurm hides nodes that are powered down, so neither `sinfo -R` nor \
                       `power recover` would see them; add cloud to PrivateData";
        diagnostics.push(program.warning(Code::CloudNodesHidden, message));
    }
    let count = cloud_lines.iter().fold(0, |sum: u64, line| sum.saturating_add(line.names().len()));
    for (key, default, verb) in [("ResumeRate", 300, "start"), ("SuspendRate", 60, "take back")] {
        let rate = config.value(key).map_or(Some(default), |rate| rate.parse().ok());
        if let Some(rate) = rate.filter(|rate| (1..count).contains(rate)) {
            let message = format!(
                "at {rate} nodes a minute, Slurm needs {} minutes to {verb} all {count} cloud \
                 nodes; set {key}=0, since the agent keeps within Google's limits",
                count.div_ceil(rate)
            );
            diagnostics
                .push(config.entry(key).unwrap_or(program).warning(Code::PowerRateLow, message));
        }
    }
    for line in cloud_lines {
        if let Some(name) = line.names().samples().find(|name| class_of(config, name).is_none()) {
            let message = format!("no VM can be made for {name}; name it {NODE_PATTERN}");
            diagnostics.push(line.record.head.error(Code::NodeName, message));
        }
    }
    diagnostics
}
