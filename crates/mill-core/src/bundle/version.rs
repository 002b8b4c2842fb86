//! Tells one config from another.

use serde::{Deserialize, Serialize};

use crate::formats::report::Report;

/// The identity of a config: the name that its publisher gave it, and a hash of its files.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ConfigVersion {
    pub revision: String,
    pub digest: Option<String>,
}

impl ConfigVersion {
    pub fn of(report: &Report) -> Option<Self> {
        Some(Self { revision: report.revision.clone()?, digest: report.digest.clone() })
    }

    /// The files count too where both are known, since two bundles may claim one revision.
    pub fn matches(&self, other: &Self) -> bool {
        let digests = self.digest.as_ref().zip(other.digest.as_ref());
        self.revision == other.revision && digests.is_none_or(|(one, other)| one == other)
    }

    pub fn name_beside(&self, other: &Self) -> String {
        let twin = if self.revision == other.revision { " with other files" } else { "" };
        format!("{}{twin}", self.revision)
    }
}
