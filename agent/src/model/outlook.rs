//! What `watch` has learned since the boot. `status` and the banner add it to the report.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::finding::Finding;
use super::report::Report;
use super::role::Role;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Outlook {
    pub deadline: Option<Timestamp>,
    /// This node may have an end-of-life reservation.
    pub is_reserved: bool,
    pub published: Option<Edition>,
    pub controllers: Option<Edition>,
    /// On a login node: whether the controller, and each NFS server by name, answered lately.
    pub controller_is_up: Option<bool>,
    pub servers_up: BTreeMap<String, bool>,
    /// By topic, so that each is replaced when its cause changes.
    pub findings: BTreeMap<String, Finding>,
}

/// Which config.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Edition {
    pub revision: String,
    pub digest: Option<String>,
}

impl Edition {
    pub fn of(report: &Report) -> Option<Self> {
        Some(Self { revision: report.revision.clone()?, digest: report.digest.clone() })
    }

    /// The files count too where both are known, since two bundles may claim one revision.
    pub fn is(&self, other: &Self) -> bool {
        let digests = self.digest.as_ref().zip(other.digest.as_ref());
        self.revision == other.revision && digests.is_none_or(|(one, other)| one == other)
    }

    fn name_beside(&self, other: &Self) -> String {
        let twin = if self.revision == other.revision { " with other files" } else { "" };
        format!("{}{twin}", self.revision)
    }
}

impl Outlook {
    pub fn add_to(&self, report: &mut Report) {
        report.deadline = self.deadline.or(report.deadline);
        report.add_findings(self.findings.values().cloned());
        let Some(own) = Edition::of(report) else { return };
        let here = &own.revision;
        if let Some(published) = self.published.as_ref().filter(|published| !published.is(&own)) {
            let unit = match report.role {
                Some(Role::Control) => "slurmctld",
                Some(Role::Compute) => "slurmd",
                _ => "slurmconf",
            };
            let message = format!(
                "this machine is behind: it has revision {here} of the config, and {} is published; \
                 `systemctl reload {unit}` takes it",
                published.name_beside(&own)
            );
            report.add_findings([Finding::warning("config-behind", message)]);
        }
        if let Some(controllers) = self.controllers.as_ref().filter(|theirs| !theirs.is(&own)) {
            let message = format!(
                "this machine differs from the controller: it has revision {here} of the config, \
                 and the controller runs {}",
                controllers.name_beside(&own)
            );
            report.add_findings([Finding::warning("config-differs", message)]);
        }
    }
}
