//! Holds what a config counts on against a machine or, failing that, against the image.

use std::collections::BTreeSet;

use super::image;
use super::machine::Lookups;
use crate::diagnostic::{Code, Diagnostic, Finding, Severity};
use crate::slurm::config::requirement::Requirement;
use crate::slurm::{Config, Need};

#[derive(Default)]
pub struct Unmet {
    pub diagnostics: Vec<Diagnostic>,
    /// A daemon will exit.
    pub is_fatal: bool,
    /// A daemon will exit unless the machine has more than the image.
    pub is_in_doubt: bool,
}

/// `host_name` limits the needs to those of one machine.
pub fn unmet(config: &Config, host_name: Option<&str>, lookups: Lookups) -> Unmet {
    let is_controller = host_name.is_none_or(|name| is_controller(config, name));
    let (mut unmet, mut seen) = (Unmet::default(), BTreeSet::new());
    for requirement in config.requirements.iter().filter(|r| is_controller || !r.is_controller_only)
    {
        let Requirement { need, is_fatal, consequence, .. } = requirement;
        let need = &host_name.map_or_else(|| need.clone(), |name| for_host(config, need, name));
        let (what, effect) = (describe(need), &consequence.message);
        let (severity, code, message) = match (lookups.meets)(need) {
            Some(true) => continue,
            Some(false) => {
                unmet.is_fatal |= is_fatal;
                let severity = if *is_fatal { Severity::Error } else { Severity::Warning };
                (severity, Code::NotOnMachine, format!("this machine has no {what}, so {effect}"))
            }
            None if image::has(need, config.version()) => continue,
            None if is_made_at_boot(need) => {
                let message =
                    format!("the image has no {what}; unless `mill-agent boot` makes it, {effect}");
                (Severity::Note, Code::NotInImage, message)
            }
            None => {
                unmet.is_in_doubt |= is_fatal;
                let message =
                    format!("the image has no {what}; unless the machines get one, {effect}");
                (Severity::Warning, Code::NotInImage, message)
            }
        };
        // A PluginDir that is wrong would otherwise be reported for every plugin.
        let is_repeat = matches!(need, Need::Plugin { folders, .. } if !folders.is_empty() && !seen.insert(severity));
        if !is_repeat {
            let place = consequence.finding.clone();
            let finding = Finding { severity, code, message, ..place };
            unmet.diagnostics.push(Diagnostic { finding, ..consequence.clone() });
        }
    }
    unmet
}

fn is_controller(config: &Config, host_name: &str) -> bool {
    let short = |name: &str| name.split(['(', '.']).next().unwrap_or_default().to_owned();
    let keys = ["SlurmctldHost", "ControlMachine", "BackupController"];
    let mut controllers = keys.into_iter().flat_map(|key| config.values(key)).map(short);
    controllers.any(|name| name == "localhost" || name == short(host_name))
}

/// slurmd puts its names for `%n` and `%h`.
fn for_host(config: &Config, need: &Need, host_name: &str) -> Need {
    let Need::WorkFolder(path) = need else { return need.clone() };
    let node = config.node(host_name).map_or_else(|| host_name.into(), |node| node.name);
    Need::WorkFolder(path.replace("%n", &node).replace("%h", host_name))
}

/// The boot makes any work folder, but one elsewhere is usually meant to be on a disk or a mount.
fn is_made_at_boot(need: &Need) -> bool {
    match need {
        Need::WorkFolder(path) => {
            ["/var/", "/run/", "/tmp/"].iter().any(|top| path.starts_with(top))
        }
        need => *need == Need::SlurmKey,
    }
}

fn describe(need: &Need) -> String {
    match need {
        Need::Plugin { file, folders } | Need::OtherPlugin { file, folders } => {
            match folders.is_empty() {
                true => format!("plugin {file}"),
                false => format!("plugin {file} in the PluginDir"),
            }
        }
        Need::User(name) => format!("user {name}"),
        Need::Folder(path) | Need::WorkFolder(path) => format!("folder {path}"),
        Need::Program(path) => format!("program {path}"),
        Need::File(path) => format!("file {path}"),
        Need::SlurmKey => "slurm.key beside slurm.conf".into(),
        Need::FrontEndBuild => "Slurm built for front ends, which FrontendName needs".into(),
    }
}
