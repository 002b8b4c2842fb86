//! The plugins that each key may name.

use Effect::{BothExit, ControllerExits, SlurmdExits};
use Form::{Bare, Full, Short};

use super::survey::{Effect, Survey};
use crate::diagnostic::Code;
use crate::slurm::release::{ALWAYS, Span, Words, since, until, words_in};
use crate::slurm::syntax::Entry;
use crate::slurm::{Config, Need, Version};
use crate::text::one_line;
use crate::text::spelling::nearest;

/// Every plugin of Slurm's own that a key can name, whether or not a build includes it.
const PLUGINS: Words = &[
    (
        ALWAYS,
        "accounting_storage/mysql accounting_storage/slurmdbd acct_gather_energy/gpu \
         acct_gather_energy/ibmaem acct_gather_energy/ipmi acct_gather_energy/pm_counters \
         acct_gather_energy/rapl acct_gather_energy/xcc acct_gather_filesystem/lustre \
         acct_gather_interconnect/ofed acct_gather_interconnect/sysfs acct_gather_profile/hdf5 \
         acct_gather_profile/influxdb auth/jwt auth/munge auth/none burst_buffer/datawarp \
         burst_buffer/lua cgroup/v1 cgroup/v2 cli_filter/lua cli_filter/syslog \
         cli_filter/user_defaults cred/munge cred/none job_submit/all_partitions \
         job_submit/defaults job_submit/logging job_submit/lua job_submit/partition job_submit/pbs \
         job_submit/require_timelimit job_submit/throttle jobacct_gather/cgroup \
         jobacct_gather/linux jobcomp/elasticsearch jobcomp/filetxt jobcomp/lua jobcomp/mysql \
         jobcomp/script mcs/account mcs/group mcs/user mpi/cray_shasta mpi/pmi2 mpi/pmix \
         mpi/pmix_v2 mpi/pmix_v3 mpi/pmix_v4 node_features/helpers preempt/partition_prio \
         preempt/qos prep/script priority/basic priority/multifactor proctrack/cgroup \
         proctrack/linuxproc proctrack/pgid sched/backfill sched/builtin select/cons_tres \
         select/linear switch/hpe_slingshot task/affinity task/cgroup topology/tree",
    ),
    (until(23, 2), "launch/slurm slurmctld/nonstop"),
    (
        until(23, 11),
        "accounting_storage/none acct_gather_energy/none acct_gather_filesystem/none \
         acct_gather_interconnect/none acct_gather_profile/none cli_filter/none core_spec/none \
         ext_sensors/none ext_sensors/rrd job_container/none jobacct_gather/none jobcomp/none \
         mcs/none mpi/none power/none select/cons_res site_factor/none switch/none task/none \
         topology/hypercube",
    ),
    (
        until(24, 5),
        "core_spec/cray_aries job_container/cncu job_submit/cray_aries node_features/knl_cray \
         power/cray_aries proctrack/cray_aries select/cray_aries switch/cray_aries task/cray_aries",
    ),
    (until(25, 5), "topology/3d_torus"),
    (until(25, 11), "job_container/tmpfs node_features/knl_generic"),
    (since(23, 2), "jobcomp/kafka mpi/pmix_v5"),
    (since(23, 11), "auth/slurm site_factor/example topology/block"),
    (
        since(24, 5),
        "accounting_storage/ctld_relay hash/k12 hash/sha3 switch/nvidia_imex tls/none tls/s2n",
    ),
    (since(24, 11), "certmgr/script mcs/label"),
    (since(25, 5), "certgen/script mpi/pmix_v6 topology/flat"),
    (since(25, 11), "metrics/openmetrics namespace/linux namespace/tmpfs"),
    (since(26, 5), "topology/ring topology/torus3d"),
];

/// Names that Slurm takes, and that have no file of their own in some release.
const ALIASES: Words = &[
    (ALWAYS, "acct_gather_energy/rsmi mpi/openmpi preempt/none topology/none"),
    (since(23, 11), "cred/slurm topology/default"),
];

/// How a key's value is written.
#[derive(Clone, Copy)]
enum Form {
    /// One `kind/name`.
    Full,
    /// A comma list, in which these releases let `kind/` be left out.
    Short(Span),
    /// One name without its kind.
    Bare,
}

/// A key that names plugins.
struct Slot {
    key: &'static str,
    kind: &'static str,
    form: Form,
    /// What a plugin that can't be loaded does.
    effect: Effect,
    /// The releases that act on the key.
    releases: Span,
    /// The releases in which any value with `none` in it, in any case, means no plugin.
    none: Span,
}

const NEVER: Span = until(0, 0);
const LIST: Form = Short(ALWAYS);

const fn slot(key: &'static str, kind: &'static str, form: Form, effect: Effect) -> Slot {
    Slot { key, kind, form, effect, releases: ALWAYS, none: NEVER }
}

impl Slot {
    const fn optional(self) -> Self {
        Self { none: since(23, 11), ..self }
    }

    const fn only(self, releases: Span) -> Self {
        Self { releases, ..self }
    }
}

const SLOTS: &[Slot] = &[
    slot("AccountingStorageType", "accounting_storage", Full, ControllerExits).optional(),
    slot("AcctGatherEnergyType", "acct_gather_energy", LIST, BothExit).optional(),
    slot("AcctGatherFilesystemType", "acct_gather_filesystem", Full, BothExit).optional(),
    slot("AcctGatherInfinibandType", "acct_gather_interconnect", LIST, BothExit).optional(),
    slot("AcctGatherInterconnectType", "acct_gather_interconnect", LIST, BothExit).optional(),
    slot("AcctGatherProfileType", "acct_gather_profile", Full, BothExit).optional(),
    slot("AuthAltTypes", "auth", Short(since(23, 11)), ControllerExits),
    slot("AuthType", "auth", Short(since(23, 11)), BothExit),
    slot("BurstBufferType", "burst_buffer", LIST, ControllerExits),
    slot("CertgenType", "certgen", Full, Effect::OnNodes("the daemons may not answer")),
    slot("CertmgrType", "certmgr", Full, BothExit),
    slot("CgroupPlugin", "cgroup", Full, SlurmdExits),
    slot("CliFilterPlugins", "cli_filter", LIST, Effect::CLIENTS_FAIL).optional(),
    slot("CoreSpecPlugin", "core_spec", LIST, SlurmdExits).only(until(24, 5)).optional(),
    slot("CredType", "cred", Short(since(23, 11)), BothExit),
    slot("CryptoType", "cred", Short(since(23, 11)), BothExit),
    slot("ExtSensorsType", "ext_sensors", Full, ControllerExits).only(until(23, 11)),
    slot("HashPlugin", "hash", LIST, BothExit),
    slot("JobAcctGatherType", "jobacct_gather", Full, BothExit).optional(),
    slot("JobCompType", "jobcomp", Full, ControllerExits).only(since(23, 2)).optional(),
    slot("JobContainerType", "job_container", LIST, SlurmdExits).only(until(25, 11)).optional(),
    slot("JobContainerType", "namespace", LIST, SlurmdExits).only(since(25, 11)).optional(),
    slot("JobSubmitPlugins", "job_submit", LIST, ControllerExits),
    slot("LaunchType", "launch", Full, Effect::CLIENTS_FAIL).only(until(23, 2)),
    slot("MCSPlugin", "mcs", Full, ControllerExits).optional(),
    slot("MetricsType", "metrics", Full, ControllerExits),
    slot("MpiDefault", "mpi", Bare, Effect::CLIENTS_FAIL).optional(),
    slot("NamespaceType", "namespace", LIST, SlurmdExits).optional(),
    slot("NodeFeaturesPlugins", "node_features", LIST, BothExit),
    slot("PowerPlugin", "power", LIST, ControllerExits).only(until(24, 5)).optional(),
    slot("PreemptType", "preempt", Full, ControllerExits),
    slot("PrEpPlugins", "prep", LIST, BothExit),
    slot("PrioritySiteFactorPlugin", "site_factor", Full, ControllerExits)
        .only(since(23, 2))
        .optional(),
    slot("PriorityType", "priority", Full, ControllerExits),
    slot("ProctrackType", "proctrack", Full, SlurmdExits),
    slot("SchedulerType", "sched", Full, ControllerExits),
    slot("SelectType", "select", Full, BothExit),
    slot("SlurmctldPlugstack", "slurmctld", LIST, ControllerExits),
    slot("SwitchType", "switch", Full, BothExit).optional(),
    slot("TaskPlugin", "task", LIST, SlurmdExits).optional(),
    slot("TLSType", "tls", Short(until(25, 5)), BothExit),
    slot("TopologyPlugin", "topology", Full, BothExit).optional(),
];

pub fn check(survey: &mut Survey) {
    let (config, version) = (survey.config, survey.config.version());
    for slot in SLOTS.iter().filter(|slot| slot.releases.contains(version)) {
        let in_cgroup_conf = || config.cgroup_settings.iter().rfind(|entry| entry.key == slot.key);
        let Some(entry) = config.entry(slot.key).or_else(in_cgroup_conf) else { continue };
        if is_unused(survey, slot, entry.value()) {
            continue;
        }
        for plugin in slot.plugins(entry.value(), version) {
            if !survey.is_full() {
                check_one(survey, slot, entry, &plugin);
            }
        }
    }
}

/// Whether Slurm loads nothing for this value.
fn is_unused(survey: &Survey, slot: &Slot, value: &str) -> bool {
    let (config, version) = (survey.config, survey.config.version());
    let is_none = slot.none.contains(version) && value.to_ascii_lowercase().contains("none");
    let is_set = |key| config.value(key).is_some();
    is_none
        || match slot.key {
            "AcctGatherInfinibandType" => is_set("AcctGatherInterconnectType"),
            "CgroupPlugin" => {
                value == "autodetect" || (value == "disabled" && version.can_disable_cgroups())
            }
            "CryptoType" => is_set("CredType"),
            "JobContainerType" => is_set("NamespaceType"),
            "PrioritySiteFactorPlugin" => !config.uses_multifactor(),
            "TopologyPlugin" if version.reads_topology_yaml() => {
                value.eq_ignore_ascii_case("default") || !survey.lacks("topology.yaml")
            }
            _ => false,
        }
}

impl Slot {
    /// The names that Slurm looks for, given `value`.
    fn plugins(&self, value: &str, version: Version) -> Vec<String> {
        let prefix = format!("{}/", self.kind);
        let value = match self.kind {
            "acct_gather_interconnect" => value.replace("infiniband", "interconnect"),
            "cred" if self.key == "CryptoType" => value.replace("crypto", "cred"),
            "cred" if version.allows_auth_as_cred() => value.replace("auth/", "cred/"),
            "namespace" => value.replace("job_container/", "namespace/"),
            _ => value.into(),
        };
        let items = value.split(',').filter(|item| !item.is_empty());
        match self.form {
            Short(span) if span.contains(version) => {
                let names = items.map(|item| item.strip_prefix(&prefix).unwrap_or(item));
                names.map(|name| format!("{prefix}{name}")).collect()
            }
            Short(_) => items.map(String::from).collect(),
            Bare => vec![format!("{prefix}{value}")],
            // A plugin is first looked for by its file, which has `_` for the `/`.
            Full => match value.strip_prefix(&format!("{}_", self.kind)) {
                Some(name) => vec![format!("{prefix}{name}")],
                None => vec![value],
            },
        }
    }
}

fn check_one(survey: &mut Survey, slot: &Slot, entry: &Entry, plugin: &str) {
    let (config, version) = (survey.config, survey.config.version());
    let is_of_kind = |name: &&str| name.split('/').next() == Some(slot.kind);
    let known = |words| words_in(words, version).filter(is_of_kind);
    if known(ALIASES).any(|alias| alias == plugin) {
        return;
    }
    let folders = plugin_folders(config);
    let file = format!("{}.so", plugin.replace('/', "_"));
    if known(PLUGINS).any(|name| name == plugin) {
        return survey.require(Need::Plugin { file, folders }, entry.location(), slot.effect);
    }
    // A site that has plugins of its own keeps them in a PluginDir.
    if !folders.is_empty() {
        return survey.require(Need::OtherPlugin { file, folders }, entry.location(), slot.effect);
    }

    let instead = nearest(plugin, known(PLUGINS).chain(known(ALIASES))).unwrap_or("none");
    let shown = |name| match slot.form {
        Bare => str::strip_prefix(name, "mpi/").unwrap_or(name),
        _ => name,
    };
    let has_it = |names: &str| names.split_whitespace().any(|name| name == plugin);
    let span = PLUGINS.iter().find(|(_, names)| has_it(names)).map(|(span, _)| span);
    let (plugin, instead) = (one_line(shown(plugin), 60), shown(instead));
    if span.is_some_and(|span| span.ended_by(version)) && slot.effect.is_fatal() {
        let message = format!("Slurm {version} no longer has {plugin}; use {instead}");
        return survey.diagnostics.push(entry.error(Code::OptionDropped, message));
    }
    let message =
        format!("Slurm {version} has no such plugin as `{plugin}` (the nearest is {instead})");
    survey.report(entry.error(Code::UnknownPlugin, message), slot.effect);
}

/// Empty unless `PluginDir` is set.
pub fn plugin_folders(config: &Config) -> Vec<String> {
    let folders = config.value("PluginDir").unwrap_or_default().split(':');
    folders.filter(|folder| !folder.is_empty()).take(32).map(String::from).collect()
}
