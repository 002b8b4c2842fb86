//! What a config needs for its nodes to be created and deleted on demand.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::Path;

use super::class_of;
use crate::cluster::names::NODE_PATTERN;
use crate::cluster::node_class::NodeClass;
use crate::cluster::node_class::file::ClassFile;
use crate::diagnostic::Diagnostic;
use crate::diagnostic::Finding;
use crate::slurm::{Config, Files};

pub fn check(config: &Config, files: Files) -> Vec<Diagnostic> {
    [classes(config, files), power_saving(config)].concat()
}

fn classes(config: &Config, files: Files) -> Vec<Diagnostic> {
    let mut used = BTreeMap::new();
    for line in &config.node_lines {
        for class in
            line.names().samples().filter_map(|name| class_of(config, &name).map(ClassFile::path))
        {
            used.entry(class).or_insert(line);
        }
    }
    let mut diagnostics = Vec::new();
    for (path, line) in used.into_iter().filter(|(_, line)| line.is_cloud() && is_elastic(config)) {
        match files.read(Path::new(&path)).map(|text| ClassFile::parse(&path, &text)) {
            // After another mistake, the flag may only seem to be missing.
            Ok(class)
                if class.flag("machine-type").is_none()
                    && class.problems.is_empty()
                    && NodeClass::read(&class).1.is_empty() =>
            {
                let finding = Finding::error("class-value", "a class needs a --machine-type");
                diagnostics.push(finding.at(&path, 1).into());
            }
            Err(error) if error.kind() == ErrorKind::NotFound => {
                let message = format!("no VM can be made for these nodes without {path}");
                diagnostics.push(line.record.head.error("class-needed", message));
            }
            _ => {}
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
        diagnostics.push(program.error("address-not-learned", message));
    }
    if !is_elastic(config) {
        return diagnostics;
    }
    if config.version().hides_powered_down_nodes()
        && config.option("PrivateData", "cloud").is_none()
    {
        let message = "this Slurm hides nodes that are powered down, so neither `sinfo -R` nor \
                       `power recover` would see them; add cloud to PrivateData";
        diagnostics.push(program.warning("cloud-nodes-hidden", message));
    }
    for line in cloud_lines {
        if let Some(name) = line.names().samples().find(|name| class_of(config, name).is_none()) {
            let message = format!("no VM can be made for {name}; name it {NODE_PATTERN}");
            diagnostics.push(line.record.head.error("node-name", message));
        }
    }
    diagnostics
}
