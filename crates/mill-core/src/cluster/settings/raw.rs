//! Settings as they were written, each with the place that it came from.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::keys::{self, Key};
use super::misnamed;
use crate::cluster::names::{self, attribute};
use crate::cluster::role::Role;
use crate::cluster::vm::{Attributes, Vm, odd_character, value_of, wrong_encoding};
use crate::diagnostic::Finding;
use crate::failure::Failure;
use crate::text::one_line;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Source {
    Instance,
    RuntimeConfig,
    Project,
    Default,
}

impl Source {
    /// What stands before a setting's key in this place.
    pub(super) fn prefix(self, cluster: &str) -> String {
        match self {
            Self::Instance => attribute::instance_setting(""),
            Self::Project => attribute::project_setting(cluster, ""),
            Self::RuntimeConfig | Self::Default => String::new(),
        }
    }

    pub(super) fn may_set(self, key: &str) -> bool {
        self != Self::RuntimeConfig || key != keys::RUNTIME_CONFIG.name
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Instance => "instance attribute",
            Self::RuntimeConfig => "runtime config",
            Self::Project => "project attribute",
            Self::Default => "default",
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RawSetting {
    pub value: Option<String>,
    pub source: Source,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RawSettings(pub BTreeMap<String, RawSetting>);

impl RawSettings {
    /// Picks each setting's value. `variables` are the runtime config's, named without their
    /// `settings/`.
    pub fn gather(vm: &Vm, variables: &Attributes) -> Self {
        let cluster = vm.cluster().unwrap_or_default();
        let places = [
            (Source::Instance, &vm.instance_attributes),
            (Source::RuntimeConfig, variables),
            (Source::Project, &vm.project_attributes),
        ];
        let setting = |key: &Key<()>| {
            let mut allowed = places.iter().filter(|(source, _)| source.may_set(key.name));
            let written = allowed.find_map(|&(source, entries)| {
                let value = value_of(entries, &(source.prefix(cluster) + key.name))?;
                Some(RawSetting { value: Some(value.into()), source })
            });
            written.unwrap_or_else(|| RawSetting {
                value: (!key.default.is_empty()).then(|| key.default.replace("{cluster}", cluster)),
                source: Source::Default,
            })
        };
        Self(keys::all().map(|key| (key.name.into(), setting(key))).collect())
    }

    /// Warns of each name that looks like a setting's, but that [`Self::gather`] passes over.
    pub fn misnamed(vm: &Vm, variables: &Attributes) -> Vec<Finding> {
        let find = |cluster| misnamed::find(vm, cluster, variables);
        vm.cluster().map(find).unwrap_or_default()
    }

    pub fn source<T>(&self, key: &Key<T>) -> Source {
        self.0.get(key.name).map_or(Source::Default, |setting| setting.source)
    }

    /// The checked value of a setting that may be unset.
    pub fn optional<T>(&self, key: &Key<T>) -> Result<Option<T>, Failure> {
        self.parse(key.name, key.parse)
    }

    /// The checked value of a setting that has a default.
    pub fn required<T>(&self, key: &Key<T>) -> Result<T, Failure> {
        self.optional(key)?
            .ok_or_else(|| Failure::BadConfig(format!("the setting `{}` is not set", key.name)))
    }

    /// The setting `role`, else what the VM's name says.
    pub fn role(&self, vm: &Vm) -> Result<Role, Failure> {
        match self.optional(&keys::ROLE)? {
            Some(role) => Ok(role),
            None => Ok(names::role_of(&vm.name, vm.cluster()?)),
        }
    }

    pub(super) fn parse<T>(
        &self,
        key: &str,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Result<Option<T>, Failure> {
        let Some(RawSetting { value: Some(value), source }) = self.0.get(key) else {
            return Ok(None);
        };
        let refuse = |why| Failure::BadConfig(format!("the setting `{key}` ({source}) {why}"));
        if let Some(why) = wrong_encoding(value) {
            return Err(refuse(why.into()));
        }
        parse(value).map(Some).map_err(|advice| {
            refuse(match (key == keys::NODE_METADATA.name, is_secret(key)) {
                (true, _) => format!("is not valid: {advice}"),
                (_, true) => format!("is not valid{}: {advice}", odd_character(value)),
                _ => format!("is `{}`{}: {advice}", one_line(value, 120), odd_character(value)),
            })
        })
    }

    /// A copy for the report, without what may be a secret.
    pub fn for_display(&self) -> Self {
        let mut shown = self.clone();
        let is_pasted = |key: &Key<()>| is_secret(key.name) && self.optional(key).is_err();
        for key in keys::all().filter(|key| is_pasted(key) || key.name == keys::NODE_METADATA.name)
        {
            if let Some(RawSetting { value: Some(value), .. }) = shown.0.get_mut(key.name) {
                *value = "(not shown)".into();
            }
        }
        shown
    }
}

/// Whether the setting names a secret. Someone may paste the secret itself there.
fn is_secret(key: &str) -> bool {
    [keys::MUNGE_SECRET.name, keys::SSH_HOST_KEY_SECRET.name].contains(&key)
}
