//! Who took a node out of service, as far as its reason tells.

use crate::slurmctl::node_reason::{Author, END_OF_LIFE, MAINTENANCE, PREEMPTED, author};

pub const VANISHED: &str = "mill: vanished";
/// Follows the cause, in the reason of a node whose class is paused.
pub const BACKED_OFF: &str = "; backed off";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Blame {
    /// The node could not be started, and others of its class may do no better.
    Failure,
    /// Its VM went away, which says nothing of the class.
    Departure,
    /// Its class is being backed off.
    Backoff,
    /// Only an administrator can tell whether the cause is gone.
    Administrator,
}

const DEPARTURES: [&str; 7] = [
    PREEMPTED,
    END_OF_LIFE,
    MAINTENANCE,
    VANISHED,
    "Not responding",
    "Node unexpectedly rebooted",
    "POWER_DOWN_ASAP",
];
const TIMED_OUT: &str = "ResumeTimeout reached";

pub fn blame(reason: &str) -> Blame {
    let is_departure = DEPARTURES.iter().any(|start| reason.starts_with(start));
    // Newer Slurms append their own reason to the one that was there.
    if !(is_departure || author(reason) != Author::Other || reason.starts_with(TIMED_OUT)) {
        Blame::Administrator
    } else if reason.ends_with(TIMED_OUT) {
        Blame::Failure
    } else if reason.contains(BACKED_OFF) {
        Blame::Backoff
    } else if is_departure {
        Blame::Departure
    } else {
        Blame::Failure
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_administrators_reason_stays_theirs_when_slurm_adds_to_it() {
        assert_eq!(blame("bad disk : ResumeTimeout reached"), Blame::Administrator);
        assert_eq!(blame("bad disk : Not responding"), Blame::Administrator);
        assert_eq!(blame("mill: preempted : ResumeTimeout reached"), Blame::Failure);
        assert_eq!(blame("mill: preempted : Not responding"), Blame::Departure);
    }
}
