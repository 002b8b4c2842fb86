//! What parses, and still stops slurmctld or slurmd as they start.

use super::{cloud_gres, combinations, error_if_tested_version, names};
use crate::diagnostic::Diagnostic;
use crate::slurm::Config;
use crate::slurm::config::node::NodeLine;
use crate::slurm::syntax::number;
use crate::text::spelling::nearest;

/// The plugins that a key may name.
const PLUGINS: &[(&str, &str, &[&str])] = &[
    ("AccountingStorageType", "accounting_storage/", &["slurmdbd", "none", "mysql", "ctld_relay"]),
    ("JobAcctGatherType", "jobacct_gather/", &["cgroup", "linux", "none"]),
    ("AuthType", "auth/", &["munge", "none", "slurm", "jwt"]),
    ("CredType", "cred/", &["munge", "none", "slurm"]),
    ("ProctrackType", "proctrack/", &["cgroup", "linuxproc", "pgid", "cray_aries"]),
    ("SchedulerType", "sched/", &["backfill", "builtin"]),
    ("SelectType", "select/", &["cons_tres", "linear", "cons_res", "cray_aries"]),
    ("TaskPlugin", "task/", &["affinity", "cgroup", "none", "cray_aries"]),
];
pub fn refused(config: &Config) -> Vec<Diagnostic> {
    let version = config.version();
    let mut diagnostics: Vec<_> = plugins(config).collect();
    diagnostics.extend(config.node_lines.iter().filter_map(|line| line.validate(version).err()));
    if !version.allows_cpus_as_sockets() && config.select_type().contains("cons_") {
        diagnostics.extend(config.node_lines.iter().filter_map(cpus_as_sockets));
    }

    diagnostics.extend(combinations::broken(config, combinations::BY_DAEMONS));

    diagnostics.extend(names::refused(config));
    diagnostics.extend(cloud_gres::refused(config));

    if let Some(entry) =
        config.entry("FastSchedule").filter(|entry| number::unsigned(entry.value(), 1) != Some(1))
    {
        let message = "slurmctld exits on FastSchedule; remove it, and for the effect of 2 set \
                       SlurmdParameters=config_overrides";
        diagnostics.push(error_if_tested_version(entry.error("option-dropped", message), version));
    }
    if let Some(entry) = config.cgroup_settings.iter().find(|e| e.key == "CgroupReleaseAgentDir") {
        diagnostics.push(
            entry.error("option-dropped", "slurmd exits on CgroupReleaseAgentDir; remove it"),
        );
    }
    let has = |wanted: &str| config.enables_gres(wanted);
    if let Some(entry) = config.entry("GresTypes").filter(|_| has("mps") || has("shard"))
        && (!has("gpu") || !config.select_type().contains("cons_tres"))
    {
        let message = "mps and shard need gpu in GresTypes, and SelectType=select/cons_tres";
        diagnostics.push(entry.error("gres-conflict", message));
    }
    diagnostics
}

fn plugins(config: &Config) -> impl Iterator<Item = Diagnostic> {
    let version = config.version();
    PLUGINS.iter().filter_map(move |&(key, kind, known)| {
        let entry = config.entry(key)?;
        let is_gone = |name: &str| {
            version.defaults_to_cons_tres() && ["cons_res", "cray_aries"].contains(&name)
        };
        let is_to_come = |name: &str| !version.defaults_to_cons_tres() && name == "slurm";
        let exists = |name: &&str| known.contains(name) && !is_gone(name) && !is_to_come(name);
        let mut names =
            entry.value().split(',').map(|name| name.strip_prefix(kind).unwrap_or(name));
        let needs_kind = match key {
            "TaskPlugin" => false,
            "ProctrackType" | "SchedulerType" | "SelectType" => true,
            _ => !version.defaults_to_cons_tres(),
        };
        let lacks_kind = needs_kind && !entry.value().starts_with(kind);
        let name = names.find(|name| !name.is_empty() && (lacks_kind || !exists(name)))?;
        let instead = nearest(name, known.iter().copied().filter(exists))?;
        Some(if known.contains(&name) && is_gone(name) {
            let message =
                format!("Slurm {version} no longer has {kind}{name}; use {kind}{instead}");
            entry.error("option-dropped", message)
        } else {
            let message = format!(
                "Slurm {version} has no such plugin as `{name}`; the nearest is {kind}{instead}"
            );
            error_if_tested_version(entry.error("unknown-plugin", message), version)
        })
    })
}

fn cpus_as_sockets(line: &NodeLine) -> Option<Diagnostic> {
    let shape = line.shape();
    (shape.cpus < shape.cores()).then(|| {
        let message =
            format!("slurmctld 22.05 exits unless CPUs counts the cores or threads of {shape}");
        line.record.entry_to_mark(&["CPUs", "Procs"]).error("cpu-shape", message)
    })
}
