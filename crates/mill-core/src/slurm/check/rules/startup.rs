//! What parses, and still stops slurmctld or slurmd as they start.

use super::{MAX_ALIKE, cloud_gres, combinations, error_if_tested_version, names, tres};
use crate::diagnostic::{Code, Diagnostic, Finding};
use crate::slurm::Config;
use crate::slurm::config::node::NodeLine;
use crate::slurm::syntax::number;

pub fn refused(config: &Config) -> Vec<Diagnostic> {
    let version = config.version();
    let mut diagnostics = tres::refused(config);
    diagnostics.extend(nothing_to_schedule(config));
    diagnostics.extend(unknown_qos(config));
    diagnostics.extend(disabled_cgroups(config));
    diagnostics.extend(
        config.node_lines.iter().filter_map(|line| line.validate(version).err()).take(MAX_ALIKE),
    );
    if !version.allows_cpus_as_sockets() && config.select_type().contains("cons_") {
        diagnostics.extend(config.node_lines.iter().filter_map(cpus_as_sockets).take(MAX_ALIKE));
    }

    diagnostics.extend(combinations::broken(config, combinations::BY_DAEMONS));

    diagnostics.extend(names::refused(config));
    diagnostics.extend(cloud_gres::refused(config));

    if let Some(entry) =
        config.entry("FastSchedule").filter(|entry| number::unsigned(entry.value(), 1) != Some(1))
    {
        let message = "slurmctld exits on FastSchedule; remove it, and for the effect of 2 set \
                       SlurmdParameters=config_overrides";
        diagnostics
            .push(error_if_tested_version(entry.error(Code::OptionDropped, message), version));
    }
    if let Some(entry) = config.cgroup_settings.iter().find(|e| e.key == "CgroupReleaseAgentDir") {
        diagnostics.push(
            entry.error(Code::OptionDropped, "slurmd exits on CgroupReleaseAgentDir; remove it"),
        );
    }
    let has = |wanted: &str| config.enables_gres(wanted);
    if let Some(entry) = config.entry("GresTypes").filter(|_| has("mps") || has("shard"))
        && (!has("gpu") || !config.select_type().contains("cons_tres"))
    {
        let message = "mps and shard need gpu in GresTypes, and SelectType=select/cons_tres";
        diagnostics.push(entry.error(Code::GresConflict, message));
    }
    diagnostics
}

/// Before 23.02, slurmctld needs a node and a partition.
fn nothing_to_schedule(config: &Config) -> Option<Diagnostic> {
    let is_garbled = config.is_partial || config.problems().any(|problem| problem.is_error());
    let key = match (config.node_lines.is_empty(), config.partitions.is_empty()) {
        _ if is_garbled || config.version().starts_without_nodes_or_partitions() => return None,
        (true, _) if config.value("MaxNodeCount").is_none() => "NodeName",
        (_, true) => "PartitionName",
        _ => return None,
    };
    let message = format!(
        "slurmctld {} exits without a {key}= line; one named DEFAULT only sets defaults",
        config.version()
    );
    let finding = Finding::error(Code::MissingKey, message);
    let file = config.sources().next().map(|(name, _)| name.into());
    Some(error_if_tested_version(Finding { file, ..finding }.into(), config.version()))
}

/// Only slurmdbd defines a QOS.
fn unknown_qos(config: &Config) -> Option<Diagnostic> {
    if !config.version().validates_partition_qos()
        || config.loads("AccountingStorageType", "slurmdbd")
    {
        return None;
    }
    let records = config.partitions.iter().map(|partition| &partition.record);
    let entry = records
        .flat_map(|record| ["QOS", "AllowQos", "DenyQos"].map(|key| record.entry(key)))
        .flatten()
        .find(|entry| !entry.value().is_empty() && !entry.value().eq_ignore_ascii_case("ALL"))?;
    let message =
        format!("slurmctld exits on a {} unless slurmdbd is there to define it", entry.key);
    Some(error_if_tested_version(entry.error(Code::ConflictingSettings, message), config.version()))
}

fn disabled_cgroups(config: &Config) -> Option<Diagnostic> {
    let entry = config.cgroup_settings.iter().rfind(|entry| entry.key == "CgroupPlugin")?;
    if entry.value() != "disabled" || !config.version().can_disable_cgroups() {
        return None;
    }
    let is_default = |key| key == "ProctrackType" && config.value(key).is_none();
    let key = ["ProctrackType", "TaskPlugin", "JobAcctGatherType"]
        .into_iter()
        .find(|key| config.loads(key, "cgroup") || is_default(key))?;
    let message = format!("slurmd exits, because cgroups are disabled and its {key} uses them");
    Some(error_if_tested_version(entry.error(Code::ConflictingSettings, message), config.version()))
}

fn cpus_as_sockets(line: &NodeLine) -> Option<Diagnostic> {
    let shape = line.shape();
    (shape.cpus < shape.cores()).then(|| {
        let message =
            format!("slurmctld 22.05 exits unless CPUs counts the cores or threads of {shape}");
        line.record.entry_to_mark(&["CPUs", "Procs"]).error(Code::CpuShape, message)
    })
}
