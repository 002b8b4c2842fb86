//! The files that plugins read from beside slurm.conf.

use std::path::Path;

use super::survey::{Effect, Survey};
use super::{MAX_ALIKE, error_if_tested_version, lua};
use crate::diagnostic::{Code, Finding};
use crate::slurm::Need;
use crate::slurm::config::partition::lenient;
use crate::slurm::release::{ALWAYS, Words, since, words_in};
use crate::slurm::syntax::keys::{BURST_BUFFER_CONF, HELPERS_CONF, JOB_CONTAINER_CONF};
use crate::slurm::syntax::{Entry, Record, pairs};

/// The key that loads a `lua` plugin, its script, and the functions that the script must define.
const LUA_SCRIPTS: &[(&str, &str, Words)] = &[
    ("JobSubmitPlugins", "job_submit.lua", &[(ALWAYS, "slurm_job_submit slurm_job_modify")]),
    ("JobCompType", "jobcomp.lua", &[(ALWAYS, "slurm_jobcomp_log_record")]),
    (
        "CliFilterPlugins",
        "cli_filter.lua",
        &[(ALWAYS, "slurm_cli_setup_defaults slurm_cli_pre_submit slurm_cli_post_submit")],
    ),
    (
        "BurstBufferType",
        "burst_buffer.lua",
        &[
            (
                ALWAYS,
                "slurm_bb_job_process slurm_bb_pools slurm_bb_job_teardown slurm_bb_setup \
                 slurm_bb_data_in slurm_bb_real_size slurm_bb_paths slurm_bb_pre_run \
                 slurm_bb_post_run slurm_bb_data_out slurm_bb_get_status",
            ),
            (since(24, 11), "slurm_bb_test_data_in slurm_bb_test_data_out"),
        ],
    ),
];

/// The start of keys in acct_gather.conf, in lower case, and the plugins that define them.
const GATHER_KEYS: &[(&str, &[&str])] = &[
    ("energy", &["ipmi", "xcc"]),
    ("profilehdf5", &["hdf5"]),
    ("profileinfluxdb", &["influxdb"]),
    ("infinibandofed", &["ofed"]),
    ("interconnectofed", &["ofed"]),
    ("sysfs", &["sysfs"]),
];

pub fn check(survey: &mut Survey) {
    let config = survey.config;
    let loading = |key, name| config.entry(key).filter(|_| config.loads(key, name));
    for &(key, script, functions) in LUA_SCRIPTS {
        if let Some(entry) = loading(key, "lua") {
            lua_script(survey, entry, script, functions);
        }
    }
    if let Some(entry) = loading("NodeFeaturesPlugins", "helpers")
        && is_present(survey, entry, "helpers.conf", Effect::BothExit)
    {
        helpers(survey, entry);
    }
    // Without its script, the lua plugin gives up before it reads this file.
    let has_lua = config.loads("BurstBufferType", "lua") && !survey.lacks("burst_buffer.lua");
    if has_lua || config.loads("BurstBufferType", "datawarp") {
        survey.parse("burst_buffer.conf", &BURST_BUFFER_CONF);
    }
    let key = config.entry("NamespaceType").map_or("JobContainerType", |entry| entry.key);
    if let Some(entry) = loading(key, "linux") {
        is_present(survey, entry, "namespace.yaml", Effect::SlurmdExits);
    }
    if let Some(entry) = loading(key, "tmpfs")
        && is_present(survey, entry, "job_container.conf", Effect::SlurmdExits)
    {
        job_container(survey);
    }
    let keys = ["AuthType", "AuthAltTypes", "CredType"];
    if let Some(entry) = keys.into_iter().find_map(|key| loading(key, "slurm"))
        && survey.lacks("slurm.key")
        && survey.lacks("slurm.jwks")
    {
        survey.require(Need::SlurmKey, entry.location(), Effect::BothExit);
    }
    acct_gather(survey);
}

/// Reports the file if it isn't.
pub fn is_present(survey: &mut Survey, entry: &Entry, file: &str, effect: Effect) -> bool {
    let is_missing = survey.lacks(file);
    if is_missing {
        let message =
            format!("{} needs a {file} beside slurm.conf, and there is none", entry.text());
        survey.report(entry.error(Code::FileMissing, message), effect);
    }
    !is_missing
}

fn lua_script(survey: &mut Survey, entry: &Entry, script: &str, functions: Words) {
    let version = survey.config.version();
    let effect = match entry.key {
        "CliFilterPlugins" => Effect::CLIENTS_FAIL,
        "JobSubmitPlugins" => Effect::ControllerExits,
        _ if version.exits_on_optional_plugin() => Effect::ControllerExits,
        _ => Effect::OnController("the plugin does nothing"),
    };
    if !is_present(survey, entry, script, effect) {
        return;
    }
    let Ok(text) = survey.files.read(Path::new(script)) else { return };
    if let Some(fault) = lua::fault(&text, words_in(functions, version)) {
        survey.report(entry.error(Code::ScriptUnusable, format!("{script} {fault}")), effect);
    }
}

fn helpers(survey: &mut Survey, entry: &Entry) {
    let Some(parsed) = survey.parse("helpers.conf", &HELPERS_CONF) else { return };
    let has_feature = parsed.records.iter().any(|record| record.head.key == "Feature");
    if !has_feature && !parsed.is_partial && survey.config.version().needs_a_helper_feature() {
        survey
            .report(entry.error(Code::MissingKey, "helpers.conf has no Feature"), Effect::BothExit);
    }
}

fn job_container(survey: &mut Survey) {
    let config = survey.config;
    let Some(parsed) = survey.parse("job_container.conf", &JOB_CONTAINER_CONF) else { return };
    let is_read = |record: &&Record| {
        lenient(config, record.head.value())
            .samples()
            .any(|name| config.node_named(&name).is_some())
    };
    let for_nodes = parsed.records.iter().filter(|record| record.head.key == "NodeName");
    let mut pathless =
        for_nodes.filter(|record| record.entry("BasePath").is_none()).take(MAX_ALIKE);
    if let Some(record) = pathless.find(is_read) {
        survey.report(
            record.head.error(Code::MissingKey, "this line has no BasePath"),
            Effect::SlurmdExits,
        );
    }
}

/// Only the plugins that are loaded define keys for this file.
fn acct_gather(survey: &mut Survey) {
    const FILE: &str = "acct_gather.conf";
    let config = survey.config;
    let Ok(text) = survey.files.read(Path::new(FILE)) else { return };
    let types = config.settings.iter().filter(|entry| entry.key.starts_with("AcctGather"));
    let loaded: String = types.map(Entry::value).collect();
    let is_defined = |key: &str| {
        let key = key.to_ascii_lowercase();
        let owners = GATHER_KEYS.iter().filter(|(start, _)| key.starts_with(start));
        owners.flat_map(|(_, plugins)| *plugins).any(|plugin| loaded.contains(plugin))
    };
    let mut keys = text.lines().zip(1..).filter_map(|(line, at)| Some((pairs(line).next()?.0, at)));
    if let Some((key, line)) = keys.find(|(key, _)| !is_defined(key))
        && config.value("PluginDir").is_none()
    {
        let message =
            format!("no AcctGather plugin in slurm.conf has the key {key}, so the daemons exit");
        let finding = Finding::error(Code::UnknownKey, message).at(FILE, line);
        survey.diagnostics.push(error_if_tested_version(finding.into(), config.version()));
    }
}
