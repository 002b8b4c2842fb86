//! Settings as they were written, each with the place that it came from.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::keys::DEFAULTS;
use crate::cluster::vm::{Attributes, Vm, value_of};
use crate::diagnostic::Finding;
use crate::failure::Failure;
use crate::text::one_line;
use crate::text::spelling::nearest;

/// It goes into new VMs' metadata, and may hold anything.
const FREE_TEXT: &str = "node-metadata";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Source {
    Instance,
    RuntimeConfig,
    Project,
    Default,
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
    /// Picks each setting's value, and warns of keys that mean nothing. `variables` are the
    /// runtime config's, named without their `settings/`.
    pub fn gather(vm: &Vm, cluster: &str, variables: &Attributes) -> (Self, Vec<Finding>) {
        let project_prefix = format!("{cluster}_mill-");
        let places = [
            (Source::Instance, &vm.instance_attributes, "mill-"),
            (Source::RuntimeConfig, variables, ""),
            (Source::Project, &vm.project_attributes, project_prefix.as_str()),
        ];
        let may_set =
            |source, key: &str| source != Source::RuntimeConfig || key != "runtime-config";

        let mut settings = BTreeMap::new();
        for &(key, default) in DEFAULTS {
            let written = places.iter().filter(|place| may_set(place.0, key)).find_map(
                |&(source, attributes, prefix)| {
                    let value = value_of(attributes, &format!("{prefix}{key}"))?;
                    Some(RawSetting { value: Some(value.into()), source })
                },
            );
            let setting = written.unwrap_or_else(|| RawSetting {
                value: (!default.is_empty()).then(|| default.replace("{cluster}", cluster)),
                source: Source::Default,
            });
            settings.insert(key.to_owned(), setting);
        }

        let mut findings = Vec::new();
        for (source, attributes, prefix) in places {
            for key in attributes.keys().filter_map(|name| name.strip_prefix(prefix)) {
                let advice = if !settings.contains_key(key) {
                    let known = nearest(key, DEFAULTS.iter().map(|&(key, _)| key));
                    format!("is unknown; did you mean `{}`?", known.unwrap_or_default())
                } else if !may_set(source, key) {
                    "is ignored; only an attribute can set it".into()
                } else {
                    continue;
                };
                let message = format!("the setting `{}` ({source}) {advice}", one_line(key, 128));
                findings.push(Finding::warning("setting-unknown", message));
            }
        }
        (Self(settings), findings)
    }

    pub fn is_default(&self, key: &str) -> bool {
        self.0.get(key).is_none_or(|setting| setting.source == Source::Default)
    }

    /// The checked value of a setting that may be unset. `parse` says what would be right.
    pub fn optional<T>(
        &self,
        key: &str,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Result<Option<T>, Failure> {
        let Some(RawSetting { value: Some(value), source }) = self.0.get(key) else {
            return Ok(None);
        };
        parse(value).map(Some).map_err(|advice| {
            // Someone may have pasted the secret itself in place of its name.
            let shown = if key.ends_with("-secret") || key == FREE_TEXT {
                "not valid".into()
            } else {
                format!("`{}`", one_line(value, 120))
            };
            Failure::BadConfig(format!("the setting `{key}` ({source}) is {shown}: {advice}"))
        })
    }

    /// The checked value of a setting that has a default.
    pub fn required<T>(
        &self,
        key: &str,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Result<T, Failure> {
        self.optional(key, parse)?
            .ok_or_else(|| Failure::BadConfig(format!("the setting `{key}` is not set")))
    }

    /// A copy for the report, without what may be a secret.
    pub fn for_display(&self) -> Self {
        let mut shown = self.clone();
        for (key, setting) in shown.0.iter_mut().filter(|(_, setting)| setting.value.is_some()) {
            let is_pasted =
                key.ends_with("-secret") && self.optional(key, super::parse::secret).is_err();
            if is_pasted || key == FREE_TEXT {
                setting.value = Some("(not shown)".into());
            }
        }
        shown
    }
}
