//! A sliding-window rate limit.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

#[derive(Default)]
pub struct Limit {
    admitted: VecDeque<Instant>,
}

impl Limit {
    /// Counts a call unless that would exceed one of the `(calls, window)` rules, the longest
    /// first. An empty window admits everything.
    pub fn admit(&mut self, rules: &[(usize, Duration)]) -> bool {
        let now = Instant::now();
        let older =
            |calls: &VecDeque<Instant>, window| calls.partition_point(|&at| now - at >= window);
        let longest = rules.first().map_or(Duration::ZERO, |rule| rule.1);
        self.admitted.drain(..older(&self.admitted, longest));
        let allowed = rules.iter().all(|&(calls, window)| {
            window.is_zero() || self.admitted.len() - older(&self.admitted, window) < calls
        });
        if allowed {
            self.admitted.push_back(now);
        }
        allowed
    }
}
