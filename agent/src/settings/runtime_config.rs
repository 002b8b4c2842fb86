//! Runtime Configurator as a source of settings. Google closes it in March 2027.
//!
//! Values once read stand until a good reply replaces them. The controller hands its own to the
//! nodes that it creates, so that their boots neither depend on the service nor use up its quota.

use std::time::Duration;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use mill_core::cluster::names::{self, attribute};
use mill_core::cluster::role::Role;
use mill_core::cluster::settings::{RawSettings, Source, keys};
use mill_core::cluster::vm::{Attributes, Vm};
use mill_core::diagnostic::{Code, Finding};
use mill_gce::compute::Compute;
use mill_gce::runtime_config::RuntimeConfig;
use mill_gce::{Cloud, Deadline, Error};
use serde::{Deserialize, Serialize};

use super::Freshness;
use crate::host::state_file::StateFile;
use crate::host::{Host, paths};

/// The last good reply. It may hold `node-metadata`, so only root and `slurm` may read it.
const SAVED: StateFile = StateFile::new(paths::RUNTIME_CONFIG, 1, Some("slurm"));

/// How long a config that the reader can do without is retried, and how long its token and its
/// reply may take together.
const BRIEF_TIMEOUT: Duration = Duration::from_millis(1700);
const BRIEF_TRY: Duration = Duration::from_millis(4500);
/// How long a new node goes by its controller's values before it reads the config itself.
const INHERITED_LIFE: SignedDuration = SignedDuration::from_mins(14);
/// A boot's signal takes one write and three reads. Google allows 1,200 and 6,000 a minute.
const SIGNALS_A_MINUTE: u64 = 400;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reader {
    Boot,
    Power,
    Other,
}

/// Where a VM signals its readiness to a waiter.
#[derive(Clone, Debug)]
pub struct Waiter {
    pub config: String,
    pub path: String,
    pub standing: RuntimeConfigState,
    /// How long a boot waits for its turn, so that a crowd of nodes stays within the quota.
    pub delay: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RuntimeConfigState {
    /// The operator named the config, and it answered.
    Required,
    Optional,
    /// The operator named the config, and its values are from an earlier read.
    Remembered,
    /// The default config didn't answer when the settings were read, so it isn't worth a long wait.
    Unreachable,
}

#[derive(Default)]
pub(super) struct Read {
    /// Named without their `settings/`.
    pub variables: Attributes,
    pub freshness: Freshness,
    pub waiter: Option<Waiter>,
    pub finding: Option<Finding>,
    /// Why the reader must not go on with defaults.
    pub error: Option<anyhow::Error>,
    /// `None` if the config is off.
    config: Option<Config>,
    is_absent: bool,
    is_refused: bool,
}

#[derive(Clone)]
struct Config {
    name: String,
    /// By the operator, who thereby says that it exists.
    is_named: bool,
}

#[derive(Serialize, Deserialize)]
struct Saved {
    config: String,
    variables: Attributes,
}

/// The value of a new node's attribute `mill_inherited`.
#[derive(Serialize, Deserialize)]
struct Inherited {
    config: String,
    variables: Attributes,
    time: Timestamp,
    /// Nodes signal the waiter at a random time within this many seconds. `None` is never.
    signal_within_s: Option<u32>,
}

/// Without a `cloud`, gives the earlier values.
pub(super) async fn read(
    reader: Reader,
    cloud: Option<&Cloud>,
    vm: &Vm,
    host: &Host,
    deadline: Deadline,
) -> Read {
    keep(host, || SAVED.restrict(host));
    let attributes = super::from_attributes(vm);
    let name = match attributes.required(&keys::RUNTIME_CONFIG) {
        Ok(Some(name)) => name,
        Ok(None) => return Read::default(),
        Err(error) => return incomplete(reader, host, error.into()),
    };
    let config =
        Config { name, is_named: attributes.source(&keys::RUNTIME_CONFIG) != Source::Default };
    let inherited = vm.instance_attributes.get(attribute::INHERITED);
    let inherited = inherited.and_then(|text| serde_json::from_str::<Inherited>(text).ok());
    let inherited = inherited.filter(|inherited| inherited.config == config.name);
    let saved = SAVED.load::<Saved>(host);
    // The file may be damaged, or closed to a SlurmUser other than `slurm`.
    let is_saved_hidden = saved.is_err();
    let saved = saved.ok().flatten().filter(|saved| saved.config == config.name);
    let earlier = match (saved, inherited) {
        (_, Some(inherited)) if inherited.is_recent() => return inherited.into_read(config, vm),
        (Some(saved), _) => Some(saved.variables),
        (None, inherited) => inherited.map(|inherited| inherited.variables),
    };
    let Some(cloud) = cloud else {
        return Read { variables: earlier.unwrap_or_default(), ..Read::default() };
    };
    let is_controller = reader == Reader::Power || super::role(&attributes, vm) == Role::Control;
    let was_absent = !config.is_named
        && earlier.is_none()
        && !is_saved_hidden
        && host.read(paths::RUNTIME_CONFIG_ABSENT).ok().flatten().as_ref() == Some(&config.name);
    let attempt = Attempt {
        reader,
        cloud,
        vm,
        host,
        config,
        earlier,
        was_absent,
        is_saved_hidden,
        is_controller,
    };
    attempt.run(deadline).await
}

/// One reading of a config, with what was known of it before.
struct Attempt<'a> {
    reader: Reader,
    cloud: &'a Cloud,
    vm: &'a Vm,
    host: &'a Host,
    config: Config,
    earlier: Option<Attributes>,
    was_absent: bool,
    is_saved_hidden: bool,
    is_controller: bool,
}

impl Attempt<'_> {
    async fn run(self, deadline: Deadline) -> Read {
        let client = RuntimeConfig::new(&self.cloud.api, &self.vm.project, &self.config.name);
        let is_unknown = self.earlier.is_none() && !self.was_absent;
        let is_worth_waiting = match self.reader {
            Reader::Power => is_unknown,
            Reader::Boot | Reader::Other => self.config.is_named,
        };
        let brief = Deadline::after(BRIEF_TIMEOUT.min(deadline.remaining())).each_try(BRIEF_TRY);
        let mut reply =
            client.list("settings", if is_worth_waiting { deadline } else { brief }).await;

        let mut is_needed = self.config.is_named;
        if let Err(error) = &reply
            && is_unknown
            && !is_needed
        {
            is_needed = self.may_hold_values(error).await;
            if is_needed && !is_worth_waiting && error.status().is_none() {
                reply = client.list("settings", deadline).await;
                is_needed = !reply.as_ref().is_err_and(|error| error.status() == Some(404));
            }
        }
        let config = Some(self.config.clone());
        let read = match reply {
            Ok(variables) => self.answered(variables),
            Err(error) if is_unknown && is_needed => self.missed(error),
            Err(error) => self.went_without(&error, is_unknown),
        };
        Read { config, ..read }
    }

    /// Whether defaults would be wrong to use in place of a default config that was never read.
    async fn may_hold_values(&self, error: &Error) -> bool {
        match (self.reader, error) {
            (_, Error::Impossible(_)) => false,
            (Reader::Power, _) => error.status().is_none() || self.is_saved_hidden,
            _ if error.status() == Some(404) => false,
            // A service that throttles is there, and will answer.
            _ if error.is_throttled() => true,
            (Reader::Boot, _) => !self.is_controller && self.controller_uses_config().await,
            (Reader::Other, _) => false,
        }
    }

    async fn controller_uses_config(&self) -> bool {
        let Vm { project, zone, .. } = self.vm;
        let controller = names::controller(self.vm.cluster().unwrap_or_default());
        let compute = Compute::new(&self.cloud.api, project, zone);
        let summary = compute.summary(&controller, Deadline::once(BRIEF_TRY)).await;
        summary.ok().flatten().and_then(|summary| summary.runtime_config).as_ref()
            == Some(&self.config.name)
    }

    fn answered(self, variables: Attributes) -> Read {
        let Config { name, is_named } = &self.config;
        // Most machines have nothing to keep, and their boots are spared the write.
        if *is_named || self.is_controller || self.earlier.is_some() || !variables.is_empty() {
            let saved = Saved { config: name.clone(), variables: variables.clone() };
            keep(self.host, || SAVED.save(self.host, &saved));
        }
        let standing =
            if *is_named { RuntimeConfigState::Required } else { RuntimeConfigState::Optional };
        let waiter = Some(self.config.waiter(self.vm, &variables, standing));
        Read { variables, waiter, ..Read::default() }
    }

    fn missed(self, error: Error) -> Read {
        let standing = match &error {
            Error::Status { .. } | Error::Impossible(_) => None,
            error if error.is_throttled() => Some(RuntimeConfigState::Optional),
            _ => Some(RuntimeConfigState::Unreachable),
        };
        let what = format!("read the runtime config {}", self.config.name);
        let error = match (self.config.is_named, error.status()) {
            (true, _) => error.explain_named(
                &what,
                "create it and let the VM's service account read it, or set `runtime-config` to off",
            ),
            (false, Some(_)) => error.explain_named(
                &what,
                "the controller has settings from it, so let this VM's service account read it",
            ),
            (false, None) => error.explain(&format!(
                "{what}, which may hold settings (if it has none, set `runtime-config` to off)"
            )),
        };
        let waiter =
            standing.map(|standing| self.config.waiter(self.vm, &Attributes::new(), standing));
        Read { waiter, ..incomplete(self.reader, self.host, error) }
    }

    fn went_without(self, error: &Error, is_unknown: bool) -> Read {
        let Config { name, is_named } = &self.config;
        let (variables, is_refused) = (self.earlier.unwrap_or_default(), error.status().is_some());
        let has_values = *is_named || !variables.is_empty();
        if is_refused && !has_values {
            if self.is_controller {
                keep(self.host, || self.host.write(paths::RUNTIME_CONFIG_ABSENT, name).map(drop));
            }
            let message = format!("going without the runtime config {name}: {error}");
            let finding = Some(Finding::note(Code::RuntimeConfigAbsent, message));
            return Read { finding, is_absent: true, ..Read::default() };
        }

        let outcome = match (variables.is_empty(), is_refused) {
            (true, _) => "going without it".into(),
            (false, false) => "its last values stand".into(),
            (false, true) => format!(
                "its last values stand. If it is gone for good, copy those in {} to project \
                 attributes, and then set `runtime-config` to off",
                paths::RUNTIME_CONFIG
            ),
        };
        let message = format!("cannot read the runtime config {name}: {error}; {outcome}");
        let finding = if has_values { Finding::warning } else { Finding::note };
        let standing = match error {
            Error::Impossible(_) => None,
            _ if *is_named => Some(RuntimeConfigState::Remembered),
            _ if is_refused || error.is_throttled() => Some(RuntimeConfigState::Optional),
            _ => Some(RuntimeConfigState::Unreachable),
        };
        Read {
            waiter: standing.map(|standing| self.config.waiter(self.vm, &variables, standing)),
            finding: Some(finding(Code::RuntimeConfigUnreachable, message)),
            freshness: if is_unknown { Freshness::Incomplete } else { Freshness::Saved },
            variables,
            is_absent: self.was_absent,
            is_refused,
            ..Read::default()
        }
    }
}

/// For `power`, the values of a config of another name still tell where VMs are likely to be.
fn incomplete(reader: Reader, host: &Host, error: anyhow::Error) -> Read {
    let mut read = Read { freshness: Freshness::Incomplete, ..Read::default() };
    if reader == Reader::Power {
        read.variables =
            SAVED.load::<Saved>(host).ok().flatten().map(|s| s.variables).unwrap_or_default();
        read.finding = Some(Finding::warning(Code::RuntimeConfigUnreachable, format!("{error:#}")));
    }
    Read { error: Some(error), ..read }
}

impl Config {
    fn waiter(&self, vm: &Vm, variables: &Attributes, standing: RuntimeConfigState) -> Waiter {
        // A bad path must itself be signalled somewhere.
        let paths = [RawSettings::gather(vm, variables), super::from_attributes(vm)];
        let path = paths.iter().find_map(|raw| raw.required(&keys::WAITER_PATH).ok());
        let path = path.unwrap_or(keys::WAITER_PATH.default.into());
        Waiter { config: self.name.clone(), path, standing, delay: Duration::ZERO }
    }
}

impl Read {
    /// The instance attribute that spares a new node this read, in a cluster of `cloud_nodes`.
    pub fn attribute_for_nodes(&self, cloud_nodes: u64) -> Option<(String, String)> {
        let config = self.config.as_ref().filter(|_| self.freshness != Freshness::Incomplete)?;
        if self.is_absent {
            return Some((attribute::instance_setting(keys::RUNTIME_CONFIG.name), "off".into()));
        }
        let mut variables = self.variables.clone();
        variables.retain(|name, _| keys::OF_MACHINES.iter().any(|key| key.name == name));
        let signal_within_s = match cloud_nodes {
            _ if self.is_refused => None,
            ..=SIGNALS_A_MINUTE => Some(0),
            // A crowd signals only where the operator asked for the config by name.
            _ if config.is_named => u32::try_from(cloud_nodes * 60 / SIGNALS_A_MINUTE).ok(),
            _ => None,
        };
        let inherited = Inherited {
            config: config.name.clone(),
            variables,
            time: Timestamp::now(),
            signal_within_s,
        };
        Some((attribute::INHERITED.into(), serde_json::to_string(&inherited).ok()?))
    }
}

impl Inherited {
    fn is_recent(&self) -> bool {
        Timestamp::now().duration_since(self.time).abs() < INHERITED_LIFE
    }

    fn into_read(self, config: Config, vm: &Vm) -> Read {
        let standing = match config.is_named {
            true => RuntimeConfigState::Remembered,
            false => RuntimeConfigState::Optional,
        };
        let waiter = self.signal_within_s.map(|seconds| Waiter {
            delay: Duration::from_secs(seconds.into()).mul_f32(fastrand::f32()),
            ..config.waiter(vm, &self.variables, standing)
        });
        Read { variables: self.variables, waiter, config: Some(config), ..Read::default() }
    }
}

/// Only root writes the state: whoever could change it could choose what the boot mounts.
fn keep(host: &Host, write: impl FnOnce() -> Result<()>) {
    if host.require_root("keep settings").is_ok()
        && let Err(error) = write()
    {
        tracing::warn!("cannot keep the runtime config's values: {error:#}");
    }
}
