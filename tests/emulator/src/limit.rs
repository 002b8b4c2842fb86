//! Rate limits, over sliding windows.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use crate::cloud::Cloud;

const GUEST_QUERIES_A_MINUTE: usize = 10;
const GUEST_QUERIES_A_SECOND: usize = 3;

#[derive(Default)]
pub struct Limit {
    admitted: VecDeque<Instant>,
    /// The refused calls too.
    asked: VecDeque<Instant>,
}

impl Limit {
    /// Counts a call unless that would exceed one of the `(calls, window)` rules, the longest
    /// first. An empty window admits everything.
    fn admit(&mut self, rules: &[(usize, Duration)]) -> bool {
        let now = Instant::now();
        let older =
            |calls: &VecDeque<Instant>, window| calls.partition_point(|&at| now - at >= window);
        let longest = rules.first().map_or(Duration::ZERO, |rule| rule.1);
        self.admitted.drain(..older(&self.admitted, longest));
        self.asked.drain(..older(&self.asked, longest));
        self.asked.push_back(now);
        let allowed = rules.iter().all(|&(calls, window)| {
            window.is_zero() || self.admitted.len() - older(&self.admitted, window) < calls
        });
        if allowed {
            self.admitted.push_back(now);
        }
        allowed
    }
}

impl Cloud {
    /// Whether one of the project's quotas, of `calls` a minute, has room for another.
    pub fn admit_call(&mut self, quota: &'static str, calls: usize) -> bool {
        let limit = self.rate_limits.entry(quota).or_default();
        let admitted = limit.admit(&[(calls, self.options.scaled(self.options.quota_window_ms))]);
        self.stats.count_use(quota, calls, limit.asked.len(), admitted);
        admitted
    }

    /// Whether a VM's guest attributes take another query now.
    pub fn admit_guest_query(&mut self, vm: &str) -> bool {
        let Some(limit) = self.machines.guest_limit(vm) else { return true };
        let minute = self.options.scaled(self.options.guest_window_ms);
        let admitted =
            limit.admit(&[(GUEST_QUERIES_A_MINUTE, minute), (GUEST_QUERIES_A_SECOND, minute / 60)]);
        self.stats.count_use(
            "guest_attributes",
            GUEST_QUERIES_A_MINUTE,
            limit.asked.len(),
            admitted,
        );
        admitted
    }
}
