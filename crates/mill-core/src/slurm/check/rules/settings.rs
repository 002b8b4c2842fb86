//! Values that are well-formed, and that every Slurm program still refuses.

use super::{combinations, error_if_tested_version};
use crate::diagnostic::{Diagnostic, Finding};
use crate::slurm::config::node::starts_like;
use crate::slurm::syntax::{Entry, number};
use crate::slurm::{Config, Version};
use crate::text::spelling::nearest;

const LOG_LEVELS: &str = "quiet fatal error info verbose debug debug2 debug3 debug4 debug5";

/// Comma lists of fixed words: the key, its words, those of 22.05 only, those of 24.11 only.
const VOCABULARIES: &[(&str, &str, &str, &str)] = &[
    (
        "AccountingStorageEnforce",
        "1 2 all associations limits nojobs nosteps qos safe wckeys",
        "",
        "",
    ),
    (
        "DebugFlags",
        "Accrue Agent Backfill BackfillMap BurstBuffer Cgroup CPU_Bind CpuFrequency Data DB_Archive \
         DB_Assoc DB_Event DB_Job DB_QOS DB_Query DB_Reservation DB_Resource DB_Step DB_TRES \
         DB_Usage DB_WCKey Dependency Elasticsearch Energy Federation FrontEnd Gang Gres Hetjob \
         Interconnect JAG JobAccountGather JobContainer License MPI Net NetRaw Network NetworkRaw \
         NO_CONF_HASH NodeFeatures Power PowerSave Priority Profile Protocol Reservation Route \
         Script SelectType Steps Switch Task TraceJobs Trigger Triggers WorkQ WorkQueue",
        "ExtSensors TimeCray",
        "AuditRPCs ConMgr DBD_Agent GLOB_SILENCE JobComp Sack TLS",
    ),
    (
        "PrologFlags",
        "Alloc Contain DeferBatch NoHold Serial X11",
        "",
        "ForceRequeueOnFail RunInJob",
    ),
    (
        "ReconfigFlags",
        "KeepPartInfo KeepPartState",
        "",
        "KeepNodeStateFuture KeepPowerSaveSettings",
    ),
    (
        "SelectTypeParameters",
        "CR_Core CR_Core_Memory CR_CORE_DEFAULT_DIST_BLOCK CR_CPU CR_CPU_Memory CR_LLN CR_Memory \
         CR_ONE_TASK_PER_CORE CR_Pack_Nodes CR_Socket CR_Socket_Memory",
        "OTHER_CONS_RES OTHER_CONS_TRES",
        "ENFORCE_BINDING_GRES LL_SHARED_GRES MULTIPLE_SHARING_GRES_PJ ONE_TASK_PER_SHARING_GRES",
    ),
    ("EnforcePartLimits", "ALL ANY NO YES 0 1 down false true up", "", ""),
    ("PreemptMode", "CANCEL CLUSTER GANG OFF ON REQUEUE SUSPEND WITHIN", "", "PRIORITY"),
    (
        "TaskPluginParam",
        "Cores None SlurmdOffSpec Sockets Threads Verbose autobind=cores autobind=none \
         autobind=sockets autobind=threads",
        "",
        "OOMKillStep",
    ),
    ("SlurmctldDebug", LOG_LEVELS, "", ""),
    ("SlurmctldSyslogDebug", LOG_LEVELS, "", ""),
    ("SlurmdDebug", LOG_LEVELS, "", ""),
    ("SlurmdSyslogDebug", LOG_LEVELS, "", ""),
];

/// Slurm compares only the start of these values.
const PARTITION_CHOICES: &[(&str, &[&str])] = &[
    ("State", &["UP", "DOWN", "DRAIN", "INACTIVE"]),
    ("OverSubscribe", &["NO", "YES", "FORCE", "EXCLUSIVE"]),
];

/// Keys that still parse, only to be refused.
const REMOVED: &[(&str, &str)] = &[
    ("AccountingStorageLoc", "remove it"),
    ("AccountingStoreJobComment", "use AccountingStoreFlags=job_comment"),
    ("SallocDefaultCommand", "use LaunchParameters=use_interactive_step"),
];

pub fn refused(config: &Config) -> Vec<Diagnostic> {
    let version = config.version();
    let mut diagnostics = Vec::new();
    for (key, fix) in REMOVED {
        let message = || format!("Slurm {version} refuses {key}; {fix}");
        let diagnostic = config.entry(key).map(|entry| entry.error("option-dropped", message()));
        diagnostics
            .extend(diagnostic.map(|diagnostic| error_if_tested_version(diagnostic, version)));
    }
    for (key, always, old, new) in VOCABULARIES {
        let Some(entry) = config.entry(key) else { continue };
        let old = if version < Version::V24_11 { old } else { "" };
        let new = if version > Version::V22_05 { new } else { "" };
        let words: Vec<_> = [*always, old, new].iter().flat_map(|s| s.split_whitespace()).collect();
        diagnostics.extend(unknown_word(entry, &words, version));
    }
    diagnostics.extend(combinations::broken(config, combinations::BY_PARSER));
    diagnostics.extend(config.partitions.iter().flat_map(|partition| {
        PARTITION_CHOICES.iter().filter_map(|(key, choices)| {
            let entry = partition.record.entry(key)?;
            let is_known = choices.iter().any(|choice| starts_like(entry.value(), choice));
            let message = || format!("a partition's {key} is one of {}", choices.join(", "));
            (!is_known).then(|| entry.error("bad-value", message()))
        })
    }));
    // A setting that is there but garbled has been reported already.
    if !config.problems().any(|problem| problem.is_error()) {
        diagnostics.extend(missing(config));
    }
    diagnostics
}

fn unknown_word(entry: &Entry, words: &[&str], version: Version) -> Option<Diagnostic> {
    if entry.key.ends_with("Debug") && number::unsigned(entry.value(), u16::MAX.into()).is_some() {
        return None;
    }
    let is_known =
        |word: &str| word.is_empty() || words.iter().any(|w| w.eq_ignore_ascii_case(word));
    let word = entry.value().split(',').find(|word| !is_known(word))?;
    let (key, nearest) = (entry.key, nearest(word, words.iter().copied())?);
    let message = format!("Slurm {version} has no `{word}` for {key}; the nearest is {nearest}");
    Some(error_if_tested_version(entry.error("bad-value", message), version))
}

fn missing(config: &Config) -> impl Iterator<Item = Diagnostic> {
    let has = |key| config.value(key).is_some_and(|value| !value.is_empty());
    let cluster = (!has("ClusterName")).then_some("ClusterName");
    let controller = (!has("SlurmctldHost") && !has("ControlMachine")).then_some("SlurmctldHost");
    cluster.into_iter().chain(controller).map(|key| {
        let finding = Finding::error("missing-key", format!("Slurm needs a {key}= line"));
        Finding { file: config.sources().next().map(|(name, _)| name.into()), ..finding }.into()
    })
}
