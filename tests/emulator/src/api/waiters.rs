//! Runtime Configurator's waiters. Tests make and read them through the controls.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::runtime_config::Config;
use super::variables::{is_under, normalise};

/// Each condition is a prefix, and how many variables under it meet the condition.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Waiter {
    pub success: (String, usize),
    pub failure: Option<(String, usize)>,
    pub timeout_s: f64,
}

impl Waiter {
    /// Waits ten minutes for `count` variables under `<prefix>/success`, or one under
    /// `<prefix>/failure`.
    pub fn new(prefix: &str, count: usize) -> Self {
        Self {
            success: (format!("/{prefix}/success"), count),
            failure: Some((format!("/{prefix}/failure"), 1)),
            timeout_s: 600.0,
        }
    }
}

#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum WaiterState {
    Pending,
    Succeeded,
    Failed,
    TimedOut,
}

pub struct RunningWaiter {
    spec: Waiter,
    created: SystemTime,
    verdict: Option<WaiterState>,
}

impl RunningWaiter {
    pub fn state(&self) -> WaiterState {
        let late = self.created.elapsed().unwrap_or_default().as_secs_f64() >= self.spec.timeout_s;
        self.verdict.unwrap_or(if late { WaiterState::TimedOut } else { WaiterState::Pending })
    }
}

impl Config {
    pub fn add_waiter(&mut self, name: &str, spec: Waiter) {
        self.waiters
            .insert(name.into(), RunningWaiter { spec, created: SystemTime::now(), verdict: None });
        self.settle_waiters();
    }

    /// A verdict is final, and failure is tested first.
    pub fn settle_waiters(&mut self) {
        let is_met = |(prefix, count): &(String, usize)| {
            let prefix = normalise(prefix);
            let counts = |path: &&String| **path == prefix || is_under(path, &prefix);
            self.variables.keys().filter(counts).count() >= *count
        };
        for waiter in
            self.waiters.values_mut().filter(|waiter| waiter.state() == WaiterState::Pending)
        {
            if waiter.spec.failure.as_ref().is_some_and(is_met) {
                waiter.verdict = Some(WaiterState::Failed);
            } else if is_met(&waiter.spec.success) {
                waiter.verdict = Some(WaiterState::Succeeded);
            }
        }
    }
}
