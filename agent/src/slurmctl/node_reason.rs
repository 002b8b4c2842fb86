//! Whose reason a drained or downed node carries. The agent changes only its own.

pub const PREFIX: &str = "mill: ";
pub const PREEMPTED: &str = "mill: preempted";
pub const END_OF_LIFE: &str = "mill: end of life";
pub const MAINTENANCE: &str = "mill: maintenance";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Author {
    /// A failed boot or a preemption, or Slurm's refusal of a registration. A good boot ends these.
    Boot,
    /// `watch`, which knows when its cause has passed.
    Watch,
    /// An administrator, or one of Slurm's policies.
    Other,
}

pub fn author(reason: &str) -> Author {
    if reason.starts_with(END_OF_LIFE) || reason.starts_with(MAINTENANCE) {
        Author::Watch
    } else if reason.starts_with(PREFIX) || reason.split(", ").all(is_registration_fault) {
        Author::Boot
    } else {
        Author::Other
    }
}

/// Only Slurm's exact forms: an administrator may well write "Low RealMemory, looking into it".
fn is_registration_fault(part: &str) -> bool {
    ["Low socket*core*thread count", "Low CPUs", "Low RealMemory", "Low TmpDisk"].contains(&part)
        || (part.ends_with(')')
            && (part.starts_with("Low RealMemory (reported:")
                || (part.starts_with("gres/") && part.contains(" count "))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_administrators_reason_is_never_ours() {
        for reason in ["Low RealMemory, looking into it", "windmill: broken", "Not responding", ""]
        {
            assert_eq!(author(reason), Author::Other, "{reason}");
        }
        let slurms = "Low CPUs, Low RealMemory (reported:1 < 90.00% of configured:2)";
        assert_eq!((author(slurms), author(PREEMPTED)), (Author::Boot, Author::Boot));
        assert_eq!(author("mill: end of life at 12:00"), Author::Watch);
    }
}
