//! From the words of Google, Slurm or the node to a verdict and its fix.

use mill_core::cluster::node_class::file::ClassFile;
use serde::Serialize;

use crate::slurmctl::node_reason::PREFIX;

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

/// Words in a reason, and the verdict that they give. The first match wins.
const SIGNS: &[(&[&str], SmokeResult)] = &[
    (&["out of stock: "], SmokeResult::OutOfStock),
    (&["over quota: "], SmokeResult::OverQuota),
    (&[".gclass", "Invalid value for field"], SmokeResult::BadClass),
    (&["Low RealMemory", "RealMemory is"], SmokeResult::MemoryLow),
    (
        &[".conf use: ", "Low CPUs", "Low socket", "Low TmpDisk", "gres/", "gres.conf", "GPU"],
        SmokeResult::Unfit,
    ),
    (&["/mill"], SmokeResult::ShareFailed),
    (&["ResumeTimeout"], SmokeResult::TimedOut),
];

impl SmokeResult {
    pub fn of(reason: &str) -> Self {
        let sign = SIGNS.iter().find(|(words, _)| words.iter().any(|word| reason.contains(word)));
        sign.map_or(Self::Failed, |sign| sign.1)
    }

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

    pub fn fix(self, class: &str, node: &str, reason: &str) -> Option<String> {
        let file = ClassFile::path(class);
        let reason = reason.trim_start_matches(PREFIX);
        // The node has worked out the line that fits it.
        let suggested = reason.split_once("; in ").filter(|(_, rest)| rest.contains(" use: "));
        let reported = reason.split_once("(reported:").and_then(|(_, rest)| rest.split(' ').next());
        Some(match (self, suggested, reported) {
            (Self::Ok | Self::Interrupted, ..) => return None,
            (Self::MemoryLow | Self::Unfit, Some((_, line)), _) => format!("in {line}"),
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
    fn the_nodes_own_suggestion_is_the_fix() {
        let reason = "mill: Low RealMemory (reported:950 < 90.00% of configured:4000); \
                      in slurm.conf use: NodeName=n RealMemory=940";
        let verdict = SmokeResult::of(reason);
        assert_eq!(verdict, SmokeResult::MemoryLow);
        assert_eq!(
            verdict.fix("a", "n", reason).unwrap(),
            "in slurm.conf use: NodeName=n RealMemory=940"
        );
    }
}
