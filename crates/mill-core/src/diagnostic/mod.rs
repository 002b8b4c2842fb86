//! What the operator is told: findings, and the text that each is about.

mod code;
mod finding;
pub mod render;

use std::ops::{Deref, Range};

use serde::Serialize;

pub use code::Code;
pub use finding::{Finding, Severity};

#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
pub struct Diagnostic {
    pub finding: Finding,
    /// For the terminal only, since reports travel further than the config does.
    #[serde(skip)]
    pub excerpt: Option<Box<Excerpt>>,
}

/// One line of the user's file, and the bytes of it to mark.
#[derive(Clone, Debug)]
pub struct Excerpt {
    pub text: String,
    pub mark: Range<usize>,
}

impl Diagnostic {
    pub fn with_severity(mut self, severity: Severity) -> Self {
        self.finding.severity = severity;
        self
    }
}

impl From<Finding> for Diagnostic {
    fn from(finding: Finding) -> Self {
        Self { finding, excerpt: None }
    }
}

impl Deref for Diagnostic {
    type Target = Finding;

    fn deref(&self) -> &Finding {
        &self.finding
    }
}
