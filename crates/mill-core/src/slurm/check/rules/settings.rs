//! Values that are well-formed, and that every Slurm program still refuses.

use super::{MAX_ALIKE, combinations, error_if_tested_version};
use crate::diagnostic::{Code, Diagnostic, Finding};
use crate::slurm::config::node::starts_like;
use crate::slurm::release::{ALWAYS, Words, since, until, words_in};
use crate::slurm::syntax::{Entry, number};
use crate::slurm::{Config, Version};
use crate::text::spelling::nearest;

const LOG_LEVELS: Words =
    &[(ALWAYS, "quiet fatal error info verbose debug debug2 debug3 debug4 debug5")];

/// Keys that take a comma list of fixed words.
const VOCABULARIES: &[(&str, Words)] = &[
    (
        "AccountingStorageEnforce",
        &[(ALWAYS, "1 2 all associations limits nojobs nosteps qos safe wckeys")],
    ),
    (
        "DebugFlags",
        &[
            (
                ALWAYS,
                "Accrue Agent Backfill BackfillMap BurstBuffer Cgroup CPU_Bind CpuFrequency Data \
                 DB_Archive DB_Assoc DB_Event DB_Job DB_QOS DB_Query DB_Reservation DB_Resource \
                 DB_Step DB_TRES DB_Usage DB_WCKey Dependency Elasticsearch Energy Federation Gang \
                 Gres Hetjob Interconnect JAG JobAccountGather JobContainer License MPI Net NetRaw \
                 Network NetworkRaw NO_CONF_HASH NodeFeatures Power PowerSave Priority Profile \
                 Protocol Reservation Route Script SelectType Steps Switch Task TraceJobs Trigger \
                 Triggers WorkQ WorkQueue",
            ),
            (until(24, 5), "ExtSensors TimeCray"),
            (until(25, 5), "FrontEnd"),
            (since(23, 2), "JobComp"),
            (since(23, 11), "GLOB_SILENCE Sack"),
            (since(24, 5), "AuditRPCs DBD_Agent TLS"),
            (since(24, 11), "ConMgr"),
            (since(25, 5), "AuditTLS"),
            (since(25, 11), "Metrics Namespace"),
            (since(26, 5), "Thread Threads"),
        ],
    ),
    (
        "PrologFlags",
        &[
            (ALWAYS, "Alloc Contain DeferBatch NoHold Serial X11"),
            (since(23, 2), "ForceRequeueOnFail"),
            (since(24, 5), "RunInJob"),
        ],
    ),
    (
        "ReconfigFlags",
        &[
            (ALWAYS, "KeepPartInfo KeepPartState"),
            (since(23, 2), "KeepPowerSaveSettings"),
            (since(24, 11).until(25, 5), "KeepNodeStateFuture"),
        ],
    ),
    (
        "SelectTypeParameters",
        &[
            (
                ALWAYS,
                "CR_Core CR_Core_Memory CR_CORE_DEFAULT_DIST_BLOCK CR_CPU CR_CPU_Memory CR_LLN \
                 CR_Memory CR_ONE_TASK_PER_CORE CR_Pack_Nodes CR_Socket CR_Socket_Memory",
            ),
            (until(24, 5), "OTHER_CONS_RES OTHER_CONS_TRES"),
            (
                since(23, 11),
                "ENFORCE_BINDING_GRES LL_SHARED_GRES MULTIPLE_SHARING_GRES_PJ \
                 ONE_TASK_PER_SHARING_GRES",
            ),
            (since(26, 5), "CR_NO_DIST_TOPO_BLOCK"),
        ],
    ),
    ("EnforcePartLimits", &[(ALWAYS, "ALL ANY NO YES 0 1 down false true up")]),
    (
        "PreemptMode",
        &[
            (ALWAYS, "CANCEL CLUSTER GANG OFF ON REQUEUE SUSPEND WITHIN"),
            (since(24, 11), "PRIORITY"),
        ],
    ),
    ("PriorityUsageResetPeriod", &[(ALWAYS, "NONE NOW DAILY WEEKLY MONTHLY QUARTERLY YEARLY")]),
    (
        "TaskPluginParam",
        &[
            (
                ALWAYS,
                "Cores None SlurmdOffSpec Sockets Threads Verbose autobind=cores autobind=none \
                 autobind=sockets autobind=threads",
            ),
            (since(24, 11), "OOMKillStep"),
            (since(25, 5), "SlurmdSpecOverride"),
        ],
    ),
    ("SlurmctldDebug", LOG_LEVELS),
    ("SlurmctldSyslogDebug", LOG_LEVELS),
    ("SlurmdDebug", LOG_LEVELS),
    ("SlurmdSyslogDebug", LOG_LEVELS),
];

/// Slurm compares only the start of these values.
const PARTITION_CHOICES: &[(&str, &[&str])] = &[
    ("State", &["UP", "DOWN", "DRAIN", "INACTIVE"]),
    ("OverSubscribe", &["NO", "YES", "FORCE", "EXCLUSIVE"]),
    ("SelectTypeParameters", &["CR_Core", "CR_Socket"]),
    ("Exclusive", &["NO", "NODE", "TOPO", "USER"]),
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
        let diagnostic = config.entry(key).map(|entry| entry.error(Code::OptionDropped, message()));
        diagnostics
            .extend(diagnostic.map(|diagnostic| error_if_tested_version(diagnostic, version)));
    }
    for (key, words) in VOCABULARIES {
        let Some(entry) = config.entry(key) else { continue };
        let words: Vec<_> = words_in(words, version).collect();
        diagnostics.extend(unknown_word(entry, &words, version));
    }
    diagnostics.extend(combinations::broken(config, combinations::BY_PARSER));
    diagnostics.extend(
        config
            .partitions
            .iter()
            .flat_map(|partition| {
                PARTITION_CHOICES.iter().filter_map(|(key, choices)| {
                    let entry = partition.record.entry(key)?;
                    let is_known = choices.iter().any(|choice| starts_like(entry.value(), choice));
                    let message =
                        || format!("a partition's {key} is one of {}", choices.join(", "));
                    (!is_known).then(|| entry.error(Code::BadValue, message()))
                })
            })
            .take(MAX_ALIKE),
    );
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
    Some(error_if_tested_version(entry.error(Code::BadValue, message), version))
}

fn missing(config: &Config) -> impl Iterator<Item = Diagnostic> {
    let has = |key| config.value(key).is_some_and(|value| !value.is_empty());
    let cluster = (!has("ClusterName")).then_some("ClusterName");
    let controller = (!has("SlurmctldHost") && !has("ControlMachine")).then_some("SlurmctldHost");
    cluster.into_iter().chain(controller).map(|key| {
        let finding = Finding::error(Code::MissingKey, format!("Slurm needs a {key}= line"));
        Finding { file: config.sources().next().map(|(name, _)| name.into()), ..finding }.into()
    })
}
