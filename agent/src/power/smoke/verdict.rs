//! The result of a class's trial, and the fix for each.

use mill_core::cluster::node_class::file::ClassFile;
use mill_core::formats::fault::Fault;
use serde::Serialize;

use crate::slurmctl::reason::{self, Reason};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum SmokeResult {
    Ok,
    OutOfStock,
    OverQuota,
    BadClass,
    MemoryLow,
    Unfit,
    ShareFailed,
    GpuFailed,
    TimedOut,
    /// No node of the class could be tried.
    Unavailable,
    Interrupted,
    Failed,
}

impl From<Fault> for SmokeResult {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::OutOfStock => Self::OutOfStock,
            Fault::OverQuota => Self::OverQuota,
            Fault::BadClass => Self::BadClass,
            Fault::MemoryLow => Self::MemoryLow,
            Fault::Unfit => Self::Unfit,
            Fault::ShareFailed => Self::ShareFailed,
            Fault::TimedOut => Self::TimedOut,
            Fault::Other => Self::Failed,
        }
    }
}

impl From<Reason> for SmokeResult {
    fn from(reason: Reason) -> Self {
        match reason {
            Reason::BackedOff(fault) => fault.into(),
            other => other.start_fault().map_or(Self::Failed, Self::from),
        }
    }
}

impl SmokeResult {
    pub fn words(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::OutOfStock => "out of stock",
            Self::OverQuota => "over quota",
            Self::BadClass => "bad class",
            Self::MemoryLow => "too little memory",
            Self::Unfit => "unfit",
            Self::ShareFailed => "no /mill",
            Self::GpuFailed => "GPU failed",
            Self::TimedOut => "timed out",
            Self::Unavailable => "unavailable",
            Self::Interrupted => "interrupted",
            Self::Failed => "failed",
        }
    }

    /// `suggested` is the config that the node found to fit it.
    pub fn fix(
        self,
        class: &str,
        node: &str,
        reason: &str,
        suggested: Option<&str>,
    ) -> Option<String> {
        let file = ClassFile::path(class);
        let reason = reason::detail(reason);
        Some(match (self, suggested, reason::reported_memory(reason)) {
            (Self::Ok | Self::Interrupted, ..) => return None,
            (Self::MemoryLow | Self::Unfit, Some(lines), _) => lines.into(),
            (Self::MemoryLow, _, Some(mib)) => format!(
                "in its node line use RealMemory={mib} or less, or a larger machine type in {file}"
            ),
            (Self::MemoryLow | Self::Unfit, ..) => {
                format!("make its node line agree with {file}: {reason}")
            }
            (Self::OutOfStock, ..) => {
                format!("try later, or choose another machine type or provisioning model in {file}")
            }
            (Self::OverQuota, ..) => format!("ask Google for more quota: {reason}"),
            (Self::BadClass, ..) => {
                format!("mend {file}, and check it with `mill-agent config lint`: {reason}")
            }
            (Self::ShareFailed, ..) => format!("check the filer and the setting `share`: {reason}"),
            (Self::GpuFailed, ..) => {
                format!("use an image with the NVIDIA driver for this class: {reason}")
            }
            (Self::TimedOut, ..) => format!(
                "read the serial console of {node} as it boots, or allow more time: {reason}"
            ),
            (Self::Unavailable, ..) => {
                format!("resume a node of this class with scontrol: {reason}")
            }
            (Self::Failed, ..) => reason.into(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_nodes_own_suggestion_comes_before_slurms_figure() {
        let reason = "Low RealMemory (reported:950 < 90.00% of configured:4000)";
        let verdict = SmokeResult::from(Reason::of(reason));
        assert_eq!(verdict, SmokeResult::MemoryLow);
        let own = "in slurm.conf use: NodeName=n RealMemory=940";
        assert_eq!(verdict.fix("a", "n", reason, Some(own)).unwrap(), own);
        assert!(verdict.fix("a", "n", reason, None).unwrap().contains("RealMemory=950 or less"));
    }
}
