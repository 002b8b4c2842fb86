//! Counters of what clients asked for, for tests and benchmarks to read.

use std::collections::BTreeMap;

use serde::Serialize;

/// The caller of a request with no valid token, or from no VM.
pub const UNKNOWN_CALLER: &str = "unknown";

type Counts = BTreeMap<String, usize>;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Stats {
    /// By method, such as `compute.instances.list` or `metadata.token`.
    pub calls: Counts,
    /// The same, by VM or user.
    pub callers: BTreeMap<String, Counts>,
    /// By name, such as `compute.reads`. `guest_attributes` is that of the busiest VM.
    pub quotas: BTreeMap<String, QuotaUse>,
    /// Replies by HTTP status. Compute refuses with 403 when over a quota, and the others with 429.
    pub statuses: BTreeMap<u16, usize>,
    /// The permissions that each member lacked.
    pub denied: BTreeMap<String, Counts>,
}

#[derive(Clone, Copy, Debug, Default, Eq, PartialEq, Serialize)]
pub struct QuotaUse {
    /// Calls allowed in a minute.
    pub limit: usize,
    /// The most calls in any one minute, refused ones included.
    pub peak: usize,
    pub refused: usize,
}

impl Stats {
    pub(crate) fn count_call(&mut self, caller: &str, method: &str) {
        *self.calls.entry(method.into()).or_default() += 1;
        *self.callers.entry(caller.into()).or_default().entry(method.into()).or_default() += 1;
    }

    pub(crate) fn count_status(&mut self, status: u16) {
        *self.statuses.entry(status).or_default() += 1;
    }

    pub(crate) fn count_denial(&mut self, member: &str, permission: &str) {
        *self.denied.entry(member.into()).or_default().entry(permission.into()).or_default() += 1;
    }

    pub(crate) fn count_use(&mut self, quota: &str, limit: usize, demand: usize, admitted: bool) {
        let used = self.quotas.entry(quota.into()).or_default();
        *used = QuotaUse {
            limit,
            peak: used.peak.max(demand),
            refused: used.refused + usize::from(!admitted),
        };
    }
}
