//! Gathers the settings from metadata and the runtime config.

pub mod cloud;

use std::time::Duration;

use anyhow::Result;
use mill_core::cluster::names;
use mill_core::cluster::role::Role;
use mill_core::cluster::settings::{RawSettings, Settings};
use mill_core::cluster::vm::{Attributes, Vm};
use mill_core::diagnostic::Finding;
use mill_gce::runtime_config::RuntimeConfig;
use mill_gce::{Cloud, Deadline};
use serde::{Deserialize, Serialize};

use crate::host::state_file::StateFile;
use crate::host::{Host, paths};
use crate::readiness::{RuntimeConfigState, Waiter};

/// How long a runtime config that the boot can do without may hold it up.
const OPTIONAL_TIMEOUT: Duration = Duration::from_millis(1700);
const LAST_READ: StateFile = StateFile::new(paths::RUNTIME_CONFIG, 1, None);
const ADVICE: &str =
    "create it and let the VM's service account read it, or set `runtime-config` to off";

/// All but `settings` is filled in even when the settings are broken, so that it can be reported.
pub struct Loaded {
    pub settings: Result<Settings>,
    pub raw: RawSettings,
    pub role: Role,
    pub waiter: Option<Waiter>,
    pub findings: Vec<Finding>,
}

#[derive(Serialize, Deserialize)]
struct LastRead {
    config: String,
    variables: Attributes,
}

/// The role as far as the attributes tell, broken or not.
pub fn likely_role(vm: &Vm) -> Role {
    role(&RawSettings::gather(vm, vm.cluster().unwrap_or_default(), &Attributes::new()).0, vm)
}

fn role(raw: &RawSettings, vm: &Vm) -> Role {
    raw.role(vm).unwrap_or_else(|_| names::guess_role(&vm.name))
}

pub async fn load(cloud: Option<&Cloud>, vm: &Vm, host: &Host, deadline: Deadline) -> Loaded {
    let cluster = vm.cluster().unwrap_or_default();
    let (from_attributes, _) = RawSettings::gather(vm, cluster, &Attributes::new());
    let config = from_attributes.runtime_config().ok().flatten();
    let read = match &config {
        Some(config) => {
            let named = !from_attributes.is_default("runtime-config");
            Box::pin(read_variables(cloud, vm, host, config, named, deadline)).await
        }
        None => Read::default(),
    };
    let (raw, mut findings) = RawSettings::gather(vm, cluster, &read.variables);
    findings.extend(read.finding);
    let waiter = config.zip(read.standing).map(|(config, standing)| {
        let path = raw.waiter_path().or_else(|_| from_attributes.waiter_path());
        Waiter { config, standing, path: path.unwrap_or_else(|_| "ready".into()) }
    });
    let settings = match read.error {
        Some(error) => Err(error),
        None => Settings::check(&raw, vm).map_err(Into::into),
    };
    Loaded { settings, role: role(&raw, vm), raw, waiter, findings }
}

#[derive(Default)]
struct Read {
    variables: Attributes,
    /// `None` when there is no config to signal through.
    standing: Option<RuntimeConfigState>,
    finding: Option<Finding>,
    error: Option<anyhow::Error>,
}

async fn read_variables(
    cloud: Option<&Cloud>,
    vm: &Vm,
    host: &Host,
    config: &str,
    named: bool,
    deadline: Deadline,
) -> Read {
    let last_read = recall(host, config);
    let Some(cloud) = cloud else {
        return Read { variables: last_read.unwrap_or_default(), ..Read::default() };
    };
    let timeout = Deadline::after(OPTIONAL_TIMEOUT.min(deadline.remaining()));
    let client = RuntimeConfig::new(&cloud.api, &vm.project, config);
    let what = format!("read the runtime config {config}");
    match client.list("settings", if named { deadline } else { timeout }).await {
        Ok(variables) => {
            if named || last_read.is_some() || !variables.is_empty() {
                remember(host, config, &variables);
            }
            let standing =
                if named { RuntimeConfigState::Required } else { RuntimeConfigState::Optional };
            Read { variables, standing: Some(standing), ..Read::default() }
        }
        Err(error @ mill_gce::Error::Status { .. }) if named => {
            Read { error: Some(error.explain_named(&what, ADVICE)), ..Read::default() }
        }
        Err(error @ mill_gce::Error::Status { .. }) => {
            if last_read.is_some() {
                remember(host, config, &Attributes::new());
            }
            let message = format!("going without the runtime config {config}: {error}");
            Read {
                finding: Some(Finding::note("runtime-config-absent", message)),
                ..Read::default()
            }
        }
        Err(error) => {
            let standing = match &error {
                mill_gce::Error::Impossible(_) => None,
                _ if named && last_read.is_some() => Some(RuntimeConfigState::Remembered),
                error if error.is_throttled() => Some(RuntimeConfigState::Optional),
                _ => Some(RuntimeConfigState::Unreachable),
            };
            if named && last_read.is_none() {
                return Read { standing, error: Some(error.explain(&what)), ..Read::default() };
            }
            let variables = last_read.unwrap_or_default();
            let outcome =
                if variables.is_empty() { "going without it" } else { "its last values stand" };
            let message = format!("cannot {what}: {error}; {outcome}");
            let finding = if named { Finding::warning } else { Finding::note };
            let finding = Some(finding("runtime-config-unreachable", message));
            Read { variables, standing, finding, error: None }
        }
    }
}

fn recall(host: &Host, config: &str) -> Option<Attributes> {
    let saved: LastRead = LAST_READ.load(host).ok()??;
    (saved.config == config).then_some(saved.variables)
}

fn remember(host: &Host, config: &str, variables: &Attributes) {
    if host.require_root("keep settings").is_err() {
        return;
    }
    let saved = LastRead { config: config.into(), variables: variables.clone() };
    if let Err(error) = LAST_READ.save(host, &saved) {
        tracing::warn!("cannot keep the runtime config's values: {error:#}");
    }
}
