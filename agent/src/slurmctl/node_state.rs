//! A node's state as Slurm shows it, such as `IDLE+CLOUD+DRAIN`.

use std::fmt;

/// The base states and flags that the agent acts on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum Flag {
    Allocated,
    Cloud,
    Completing,
    Down,
    Drain,
    DynamicNorm,
    Fail,
    Idle,
    InvalidReg,
    Mixed,
    NotResponding,
    /// Asked to power down.
    PowerDown,
    /// Asked to power up.
    PowerUp,
    PoweredDown,
    PoweringDown,
    PoweringUp,
}

/// What `scontrol update State=` can ask for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum StateChange {
    Down,
    Drain,
    /// Once the node is idle.
    PowerDown,
    /// Once its present jobs have ended.
    PowerDownAsap,
    /// Now, and its jobs are requeued.
    PowerDownForce,
    Resume,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NodeState(String);

impl NodeState {
    pub fn has(&self, flag: Flag) -> bool {
        let word: &str = flag.into();
        self.0.split('+').any(|part| part.trim_end_matches('*') == word)
    }

    pub fn has_any(&self, flags: &[Flag]) -> bool {
        flags.iter().any(|&flag| self.has(flag))
    }

    pub fn is_out_of_service(&self) -> bool {
        self.has_any(&[Flag::Down, Flag::Drain, Flag::Fail])
    }

    pub fn has_jobs(&self) -> bool {
        self.has_any(&[Flag::Allocated, Flag::Mixed, Flag::Completing])
    }

    /// Powered down, or on its way there.
    pub fn is_off(&self) -> bool {
        self.has_any(&[Flag::PoweredDown, Flag::PoweringDown])
    }

    pub fn is_on(&self) -> bool {
        !self.is_off() && !self.has(Flag::PoweringUp)
    }

    /// Powered down, and not being woken.
    pub fn stays_off(&self) -> bool {
        self.has(Flag::PoweredDown) && !self.has_any(&[Flag::PoweringUp, Flag::PowerUp])
    }

    /// `idle~`, with no request to power it up or down.
    pub fn is_asleep(&self) -> bool {
        let is_going_down = self.has_any(&[Flag::PowerDown, Flag::PoweringDown]);
        self.has(Flag::Idle) && self.stays_off() && !self.is_out_of_service() && !is_going_down
    }
}

impl From<&str> for NodeState {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

impl fmt::Display for NodeState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
