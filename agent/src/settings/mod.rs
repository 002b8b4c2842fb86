//! Gathers the settings from metadata and the runtime config.

pub mod cloud;
mod power;
mod runtime_config;

use anyhow::Result;
use mill_core::cluster::names;
use mill_core::cluster::role::Role;
use mill_core::cluster::settings::{RawSettings, Settings, elastic};
use mill_core::cluster::vm::{Attributes, Vm};
use mill_core::diagnostic::Finding;
use mill_gce::{Cloud, Deadline};

pub use power::PowerSettings;
use runtime_config::Reader;
pub use runtime_config::{RuntimeConfigState, Waiter};

use crate::host::Host;

/// How far the settings can be trusted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Freshness {
    /// Every source answered.
    #[default]
    Fresh,
    /// A source didn't answer, and its last values stand.
    Saved,
    /// A source didn't answer, and nothing is known of its values.
    Incomplete,
}

/// All but `settings` is filled in even when the settings are broken, so that it can be reported.
pub struct Loaded {
    pub settings: Result<Settings>,
    pub raw: RawSettings,
    pub role: Role,
    pub waiter: Option<Waiter>,
    pub findings: Vec<Finding>,
}

/// The role as far as the attributes tell, broken or not.
pub fn likely_role(vm: &Vm) -> Role {
    role(&from_attributes(vm), vm)
}

fn from_attributes(vm: &Vm) -> RawSettings {
    RawSettings::gather(vm, &Attributes::new())
}

fn role(raw: &RawSettings, vm: &Vm) -> Role {
    raw.role(vm).unwrap_or_else(|_| names::guess_role(&vm.name))
}

/// Like [`load`], but fails sooner than use defaults where the controller has other values.
pub async fn load_for_boot(
    cloud: Option<&Cloud>,
    vm: &Vm,
    host: &Host,
    deadline: Deadline,
) -> Loaded {
    load_as(Reader::Boot, cloud, vm, host, deadline).await
}

pub async fn load(cloud: &Cloud, vm: &Vm, host: &Host, deadline: Deadline) -> Loaded {
    load_as(Reader::Other, Some(cloud), vm, host, deadline).await
}

async fn load_as(
    reader: Reader,
    cloud: Option<&Cloud>,
    vm: &Vm,
    host: &Host,
    deadline: Deadline,
) -> Loaded {
    let read = Box::pin(runtime_config::read(reader, cloud, vm, host, deadline)).await;
    let raw = RawSettings::gather(vm, &read.variables);
    let role = role(&raw, vm);
    let mut findings = RawSettings::misnamed(vm, &read.variables);
    findings.extend(read.finding);
    if role == Role::Control {
        findings.extend(elastic::findings(&raw, vm));
    }
    // Without the cluster's name, the runtime config's is wrong too, and that is only a symptom.
    let unread = read.error.filter(|_| vm.cluster().is_ok());
    let settings = unread.map_or_else(|| Ok(Settings::check(&raw, vm)?), Err);
    Loaded { settings, raw, role, waiter: read.waiter, findings }
}
