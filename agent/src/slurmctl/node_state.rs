//! A node's state as Slurm shows it, such as `IDLE+CLOUD+DRAIN`.

pub trait NodeState {
    fn state(&self) -> &str;

    /// Whether the state is `word`, or has it as a flag.
    fn is(&self, word: &str) -> bool {
        self.state().split('+').any(|part| part.trim_end_matches('*') == word)
    }

    fn is_out_of_service(&self) -> bool {
        self.is("DOWN") || self.is("DRAIN") || self.is("FAIL")
    }

    fn has_jobs(&self) -> bool {
        self.is("ALLOCATED") || self.is("MIXED") || self.is("COMPLETING")
    }

    /// Powered down, or on its way there.
    fn is_off(&self) -> bool {
        self.is("POWERED_DOWN") || self.is("POWERING_DOWN")
    }

    fn is_on(&self) -> bool {
        !self.is_off() && !self.is("POWERING_UP")
    }

    /// `idle~`, with no request to power it up or down.
    fn is_asleep(&self) -> bool {
        let is_changing = self.is("POWER_UP") || self.is("POWER_DOWN") || self.is("POWERING_DOWN");
        self.is("IDLE") && self.is("POWERED_DOWN") && !self.is_out_of_service() && !is_changing
    }
}
