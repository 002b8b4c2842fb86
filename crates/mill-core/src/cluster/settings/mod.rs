//! The settings: first as written, then checked.

pub mod elastic;
mod keys;
pub mod parse;
mod raw;
#[cfg(test)]
mod tests;

use std::time::Duration;

use jiff::Timestamp;
pub use raw::{RawSettings, Source};

use super::mount::{Mount, parse_options, parse_source};
use super::names;
use super::role::Role;
use super::vm::Vm;
use crate::failure::Failure;

pub const SHARE_MOUNTPOINT: &str = "/mill";
pub const HOME_MOUNTPOINT: &str = "/home";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Automounter {
    Systemd,
    Autofs,
}

/// How a node keeps jobs from outliving its VM.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LifetimeGuard {
    Auto,
    Reserve,
    Drain,
    Off,
}

/// Checked settings. Their text is safe to write into a unit, a map, an export or a URL.
#[derive(Clone, Debug)]
pub struct Settings {
    pub cluster: String,
    pub role: Role,
    /// What this role mounts: the share, the homes and the operator's own.
    pub mounts: Vec<Mount>,
    pub automounter: Automounter,
    pub join_timeout: Option<Duration>,
    pub munge_secret: Option<String>,
    pub hook_timeout: Duration,
    /// `None` stands for the VM's subnet.
    pub export_to: Option<Vec<String>>,
    pub shared_home: bool,
    pub ssh_host_key_secret: Option<String>,
    pub deadline: Option<Timestamp>,
    pub lifetime_guard: LifetimeGuard,
    pub lifetime_margin: Duration,
    pub follow_config: bool,
}

impl Settings {
    pub fn check(raw: &RawSettings, vm: &Vm) -> Result<Self, Failure> {
        let cluster = vm.cluster()?;
        let role = raw.role(vm)?;
        raw.runtime_config()?;
        raw.waiter_path()?;
        let shared_home = raw.required("shared-home", parse::boolean)?;

        let mut own = Vec::new();
        let share = raw.required("share", parse::unless_off(parse_source))?;
        let options = raw.required("share-options", parse_options)?;
        if let Some(source) = share.filter(|_| role != Role::Filer) {
            own.push(Mount {
                source,
                mountpoint: SHARE_MOUNTPOINT.into(),
                options: options.clone(),
            });
        }
        if shared_home && role != Role::Filer {
            own.push(Mount {
                source: format!("{}:/mill/home", names::filer(cluster)),
                mountpoint: HOME_MOUNTPOINT.into(),
                // A login must not wait for a filer that is down.
                options: format!("{options},retry=0"),
            });
        }
        let mounts = raw.optional("mounts", |text| parse::more_mounts(text, own.clone()))?;

        let automounters = [("systemd", Automounter::Systemd), ("autofs", Automounter::Autofs)];
        let guards = [
            ("auto", LifetimeGuard::Auto),
            ("reserve", LifetimeGuard::Reserve),
            ("drain", LifetimeGuard::Drain),
            ("off", LifetimeGuard::Off),
        ];
        Ok(Self {
            cluster: cluster.into(),
            role,
            mounts: mounts.unwrap_or(own),
            automounter: raw.required("automount", parse::one_of(&automounters))?,
            join_timeout: raw.optional("join-timeout", parse::duration)?,
            munge_secret: raw.optional("munge-secret", parse::secret)?,
            hook_timeout: raw.required("hook-timeout", parse::duration)?,
            export_to: raw.optional("export-to", parse::networks)?,
            shared_home,
            ssh_host_key_secret: raw.optional("ssh-host-key-secret", parse::secret)?,
            deadline: raw.optional("deadline", parse::time)?,
            lifetime_guard: raw.required("lifetime-guard", parse::one_of(&guards))?,
            lifetime_margin: raw.required("lifetime-margin", parse::duration)?,
            follow_config: raw.required("follow-config", parse::boolean)?,
        })
    }
}

/// These stand alone because a boot needs them to report that other settings are broken.
impl RawSettings {
    pub fn role(&self, vm: &Vm) -> Result<Role, Failure> {
        match self.optional("role", str::parse)? {
            Some(role) => Ok(role),
            None => Ok(names::role_of(&vm.name, vm.cluster()?)),
        }
    }

    pub fn runtime_config(&self) -> Result<Option<String>, Failure> {
        self.required("runtime-config", parse::unless_off(parse::config_name))
    }

    pub fn waiter_path(&self) -> Result<String, Failure> {
        self.required("waiter-path", parse::variable_path)
    }
}
