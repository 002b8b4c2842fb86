//! The kind of fault that kept a node from starting, for programs to act on.

use serde::{Deserialize, Serialize};

use super::report::{Report, StepState};
use crate::cluster::settings::{HOME_MOUNTPOINT, SHARE_MOUNTPOINT};
use crate::diagnostic::Code;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fault {
    OutOfStock,
    OverQuota,
    BadClass,
    MemoryLow,
    /// Any other difference between the machine and its node line.
    Unfit,
    ShareFailed,
    TimedOut,
    /// Also a kind that a later release adds.
    #[serde(other)]
    Other,
}

impl Fault {
    /// Of a boot that has failed.
    pub fn of(report: &Report) -> Self {
        let mut failed = report.steps.iter().filter(|step| step.state == StepState::Failed);
        match report.verdict.as_ref().filter(|verdict| !verdict.fit) {
            Some(verdict)
                if verdict.findings.iter().any(|f| f.is_error() && f.code == Code::MemoryLow) =>
            {
                Self::MemoryLow
            }
            Some(_) => Self::Unfit,
            // The step that reaches a share has the name of its mount point.
            None if failed
                .any(|step| [SHARE_MOUNTPOINT, HOME_MOUNTPOINT].contains(&&*step.name)) =>
            {
                Self::ShareFailed
            }
            None => Self::Other,
        }
    }
}
