//! Settings that parse, and that Slurm refuses for their form or for one another.

use std::collections::HashSet;

use super::error_if_tested_version;
use crate::diagnostic::{Code, Diagnostic};
use crate::slurm::Config;
use crate::slurm::syntax::number;

/// The key to mark, the test, and what to say.
type Rule = (&'static str, fn(&Config) -> bool, &'static str);

const LIMITS: &str = "AS CORE CPU DATA FSIZE MEMLOCK NOFILE NPROC RSS STACK";
const UNKNOWN_LIMIT: &str = "write ALL, NONE, or limits in capitals such as MEMLOCK,NOFILE,STACK";

/// Checked by every Slurm program.
pub const BY_PARSER: &[Rule] = &[
    (
        "SelectTypeParameters",
        |config| resources(config).len() > 1,
        "name one consumable resource; for cores and memory that is CR_Core_Memory",
    ),
    (
        "SelectTypeParameters",
        |config| {
            has(config, "SelectTypeParameters", "CR_CPU")
                && has(config, "SelectTypeParameters", "CR_ONE_TASK_PER_CORE")
        },
        "CR_ONE_TASK_PER_CORE can't go with CR_CPU; use CR_Core",
    ),
    (
        "MaxNodeCount",
        |config| !config.select_type().contains("cons_tres"),
        "MaxNodeCount needs SelectType=select/cons_tres",
    ),
    (
        "PreemptMode",
        |config| {
            preempts(config) && config.value("PreemptType").is_none_or(|t| t == "preempt/none")
        },
        "this PreemptMode needs a PreemptType, such as preempt/partition_prio",
    ),
    (
        "PreemptType",
        |config| {
            ["qos", "partition_prio"].iter().any(|name| config.loads("PreemptType", name))
                && !preempts(config)
        },
        "this PreemptType needs a PreemptMode, such as REQUEUE",
    ),
    (
        "PreemptMode",
        |config| {
            config.value("PreemptMode").is_some_and(|mode| mode.eq_ignore_ascii_case("suspend"))
        },
        "PreemptMode=SUSPEND needs GANG as well",
    ),
    (
        "JobContainerType",
        |config| has(config, "JobContainerType", "tmpfs") && !contains_jobs(config),
        "job_container/tmpfs needs PrologFlags=Contain",
    ),
    (
        "NamespaceType",
        |config| !has(config, "NamespaceType", "none") && !contains_jobs(config),
        "a NamespaceType needs PrologFlags=Contain",
    ),
    (
        "PrologFlags",
        |config| has(config, "PrologFlags", "NoHold") && contains_jobs(config),
        "PrologFlags=NoHold can't go with Contain or X11",
    ),
    (
        "TopologyPlugin",
        |config| {
            !config.version().allows_linear_with_tree()
                && config.select_type() == "select/linear"
                && config.loads("TopologyPlugin", "tree")
        },
        "topology/tree needs SelectType=select/cons_tres",
    ),
    (
        "MCSPlugin",
        |config| config.loads("MCSPlugin", "group") && config.value("MCSParameters").is_none(),
        "mcs/group needs MCSParameters to list the groups",
    ),
    (
        "MCSParameters",
        |config| config.value("MCSPlugin").is_none(),
        "MCSParameters needs an MCSPlugin",
    ),
    (
        "SlurmSchedLogLevel",
        |config| {
            let level =
                config.value("SlurmSchedLogLevel").and_then(|n| number::unsigned(n, 65_535));
            level > Some(0) && config.value("SlurmSchedLogFile").is_none()
        },
        "SlurmSchedLogLevel needs a SlurmSchedLogFile",
    ),
    (
        "TaskPluginParam",
        |config| {
            ["OOMKillStep", "SlurmdSpecOverride"]
                .iter()
                .any(|word| has(config, "TaskPluginParam", word))
                && !config.loads("TaskPlugin", "cgroup")
        },
        "this TaskPluginParam needs TaskPlugin=task/cgroup",
    ),
    (
        "SuspendTime",
        |config| {
            let seconds = number::split_integer(config.value("SuspendTime").unwrap_or_default()).0;
            config.version().refuses_negative_suspend_time() && seconds < -1
        },
        "SuspendTime takes seconds, or INFINITE",
    ),
    (
        "PrologFlags",
        |config| has(config, "PrologFlags", "X11") && has(config, "ProctrackType", "linuxproc"),
        "PrologFlags=X11 can't go with proctrack/linuxproc",
    ),
    (
        "SlurmctldHost",
        |config| {
            let mut seen = HashSet::new();
            !config.values("SlurmctldHost").all(|host| seen.insert(host.split('(').next()))
        },
        "a controller is listed twice",
    ),
    (
        "SlurmctldPort",
        |config| {
            let mut bounds = config.value("SlurmctldPort").unwrap_or_default().split('-');
            !bounds.all(|port| port.parse::<u32>().is_ok_and(|port| port > 0))
        },
        "SlurmctldPort takes a port or a range, such as 6817-6818",
    ),
    (
        "FirstJobId",
        |config| {
            let id = |key| number::unsigned(config.value(key)?, u32::MAX.into());
            id("FirstJobId") == Some(0)
                || id("MaxJobId").is_some_and(|max| id("FirstJobId") > Some(max))
        },
        "FirstJobId must lie between 1 and MaxJobId",
    ),
    ("MaxJobCount", |config| is_zero(config, "MaxJobCount"), "MaxJobCount must be at least 1"),
    ("MaxStepCount", |config| is_zero(config, "MaxStepCount"), "MaxStepCount must be at least 1"),
    (
        "PriorityDecayHalfLife",
        |config| {
            let half_life = config.value("PriorityDecayHalfLife").and_then(number::time_limit);
            half_life.is_some_and(|time| time.is_zero())
                && config.value("PriorityUsageResetPeriod").is_none()
        },
        "a PriorityDecayHalfLife of 0 needs a PriorityUsageResetPeriod",
    ),
    (
        "PropagateResourceLimits",
        |config| {
            config.value("PropagateResourceLimitsExcept").is_none()
                && has_unknown_limit(config, "PropagateResourceLimits")
        },
        UNKNOWN_LIMIT,
    ),
    (
        "PropagateResourceLimitsExcept",
        |config| has_unknown_limit(config, "PropagateResourceLimitsExcept"),
        UNKNOWN_LIMIT,
    ),
    (
        "AccountingStorageType",
        |config| has(config, "AccountingStorageType", "mysql"),
        "only slurmdbd may talk to MySQL; use accounting_storage/slurmdbd",
    ),
];

/// Checked by the daemons.
pub const BY_DAEMONS: &[Rule] = &[
    (
        "SelectTypeParameters",
        |config| {
            let is_set = config.value("SelectTypeParameters").is_some_and(|list| !list.is_empty());
            config.select_type().contains("cons_") && is_set && !shares_nodes(config)
        },
        "this SelectType needs CR_CPU, CR_Core or CR_Socket, with or without _Memory",
    ),
    (
        "SelectTypeParameters",
        |config| config.select_type().contains("linear") && shares_nodes(config),
        "select/linear hands out whole nodes; this needs SelectType=select/cons_tres",
    ),
    (
        "RoutePlugin",
        |config| {
            config.version().has_route_plugins()
                && config.loads("RoutePlugin", "topology")
                && !config.loads("TopologyPlugin", "tree")
        },
        "route/topology needs TopologyPlugin=topology/tree",
    ),
    (
        "NodeFeaturesPlugins",
        |config| {
            config.loads("NodeFeaturesPlugins", "knl_generic")
                && config.value("ResumeProgram").is_some()
        },
        "knl_generic can't go with a ResumeProgram",
    ),
    (
        "CertmgrType",
        |config| {
            config.loads("CertmgrType", "script") && config.value("CertmgrParameters").is_none()
        },
        "certmgr/script needs CertmgrParameters to name its scripts",
    ),
];

pub fn broken(config: &Config, rules: &'static [Rule]) -> impl Iterator<Item = Diagnostic> {
    rules.iter().filter_map(|(key, is_broken, message)| {
        let entry = config.entry(key).filter(|_| is_broken(config))?;
        Some(error_if_tested_version(
            entry.error(Code::ConflictingSettings, *message),
            config.version(),
        ))
    })
}

fn has(config: &Config, key: &str, text: &str) -> bool {
    config.option(key, text).is_some()
}

fn is_zero(config: &Config, key: &str) -> bool {
    config.value(key).and_then(|text| number::unsigned(text, u32::MAX.into())) == Some(0)
}

fn has_unknown_limit(config: &Config, key: &str) -> bool {
    let list = config.value(key).filter(|list| !["ALL", "NONE"].contains(list)).unwrap_or_default();
    let mut names = list.split([',', ' ', '\t']).filter(|name| !name.is_empty());
    names.any(|name| !LIMITS.split(' ').any(|limit| limit == name.trim_start_matches("RLIMIT_")))
}

fn contains_jobs(config: &Config) -> bool {
    ["Contain", "X11", "RunInJob"].iter().any(|flag| has(config, "PrologFlags", flag))
}

fn shares_nodes(config: &Config) -> bool {
    resources(config).iter().any(|resource| resource != "cr_memory")
}

fn preempts(config: &Config) -> bool {
    let mut modes = config.value("PreemptMode").unwrap_or_default().split(',');
    modes.any(|mode| {
        ["cancel", "requeue", "suspend", "on"].iter().any(|m| m.eq_ignore_ascii_case(mode))
    })
}

/// The consumable resources that `SelectTypeParameters` names, in lower case.
fn resources(config: &Config) -> Vec<String> {
    let words = config.value("SelectTypeParameters").unwrap_or_default().split(',');
    let is_resource = |word: &String| {
        ["cr_cpu", "cr_core", "cr_socket"].contains(&word.as_str()) || word.ends_with("_memory")
    };
    words.map(str::to_ascii_lowercase).filter(is_resource).collect()
}
