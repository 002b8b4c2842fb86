//! Waits for other VMs, by their guest attributes.

use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use futures_util::{StreamExt, stream};
use jiff::Timestamp;
use mill_core::failure::Failure;
use mill_core::formats::report::Phase;
use mill_core::formats::summary::Summary;
use mill_core::text::{one_line, rounded};
use serde::Serialize;

use crate::Cloud;
use crate::Deadline;
use crate::compute::{Compute, Instance};

const CONCURRENCY: usize = 16;
const READ_TIMEOUT: Duration = Duration::from_secs(20);
const SHORTEST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(6);
/// Two requests a VM, so this keeps a thousand VMs to 1,200 requests a minute.
const PAUSE_PER_VM: Duration = Duration::from_millis(100);

/// What is known of one VM.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct VmStatus {
    pub name: String,
    /// `None` until the VM has a status that can be trusted.
    pub phase: Option<Phase>,
    pub detail: String,
}

impl VmStatus {
    pub fn line(&self) -> String {
        match self.phase {
            Some(phase) if self.detail.is_empty() => format!("{}: {phase}", self.name),
            Some(Phase::Waiting) => format!("{}: waiting for {}", self.name, self.detail),
            Some(phase) => format!("{}: {phase}: {}", self.name, self.detail),
            None => format!("{}: {}", self.name, self.detail),
        }
    }
}

/// Ends when all are ready, or at the first failure. `on_change` gets each VM's index and news.
pub async fn run(
    cloud: &Cloud,
    names: &[String],
    since: Option<Timestamp>,
    limit: Duration,
    mut on_change: impl FnMut(usize, &VmStatus),
) -> Result<Vec<VmStatus>> {
    let started = Instant::now();
    let timeout = || {
        Deadline::within(
            limit.saturating_sub(started.elapsed()).clamp(Duration::from_secs(2), READ_TIMEOUT),
        )
    };
    let this_vm = cloud.metadata.vm(timeout()).await?;
    let compute = &Compute::new(&cloud.api, &this_vm.project, &this_vm.zone);
    let unseen =
        |name: &String| VmStatus { name: name.clone(), phase: None, detail: "not seen yet".into() };
    let mut all: Vec<_> = names.iter().map(unseen).collect();
    loop {
        let pending: Vec<_> =
            (0..all.len()).filter(|&index| all[index].phase != Some(Phase::Ready)).collect();
        let looks = pending.iter().take_while(|_| started.elapsed() < limit.max(LONGEST_PAUSE));
        let looks =
            looks.map(async |&index| (index, look(compute, &names[index], since, timeout()).await));
        let mut looks = stream::iter(looks).buffer_unordered(CONCURRENCY);
        while let Some((index, seen)) = looks.next().await {
            let seen = seen?;
            if seen != all[index] {
                on_change(index, &seen);
            }
            if seen.phase == Some(Phase::Failed) {
                bail!("{}", seen.line());
            }
            all[index] = seen;
        }
        let mut late = all.iter().filter(|seen| seen.phase != Some(Phase::Ready));
        let Some(first) = late.next() else { return Ok(all) };
        let Some(left) = limit.checked_sub(started.elapsed()) else {
            let more = match late.count() {
                0 => String::new(),
                count => format!(", and {count} more are not ready"),
            };
            bail!(Failure::Unreachable(format!(
                "timed out after {}: {}{more}",
                rounded(limit),
                first.line()
            )));
        };
        let pause = (started.elapsed() / 5).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
        tokio::time::sleep(pause.max(PAUSE_PER_VM * pending.len() as u32).min(left)).await;
    }
}

async fn look(
    compute: &Compute<'_>,
    name: &str,
    since: Option<Timestamp>,
    deadline: Deadline,
) -> Result<VmStatus> {
    let read = async {
        // The status first: if the VM is restarted between the two, its start then disowns it.
        let summary = compute.summary(name, deadline).await;
        let instance = compute.instance(name, deadline).await?;
        match summary {
            Err(error) if instance.as_ref().is_some_and(Instance::is_running) => Err(error),
            summary => Ok((instance, summary.unwrap_or_default())),
        }
    };
    let (phase, detail) = match read.await {
        Ok((instance, summary)) => judge(instance.as_ref(), summary, since),
        Err(crate::Error::GaveUp { last, .. }) => {
            (None, format!("the Compute API doesn't answer: {last}"))
        }
        Err(error) => {
            return Err(error.explain(&format!(
                "read the status of {name} (this needs compute.instances.get and .getGuestAttributes, \
                 and enable-guest-attributes on that VM)"
            )));
        }
    };
    Ok(VmStatus { name: name.into(), phase, detail: one_line(&detail, 1000) })
}

/// Guest attributes outlive a stop, so only a running VM's count, and only from its last start.
fn judge(
    instance: Option<&Instance>,
    summary: Option<Summary>,
    since: Option<Timestamp>,
) -> (Option<Phase>, String) {
    let Some(instance) = instance else { return (None, "there is no such VM yet".into()) };
    if !instance.is_running() {
        return (None, format!("the VM is {}", instance.status));
    }
    let Some(summary) = summary else {
        return (None, "running, and has not reported yet".into());
    };
    if instance.last_start_timestamp.is_some_and(|start| summary.time < start) {
        return (None, "running, and has not reported since it started".into());
    }
    if let Some(since) = since.filter(|since| summary.time < *since) {
        return (None, format!("running, and has not reported since {since:.0}"));
    }
    (Some(summary.phase), summary.reason.or(summary.waiting_for).unwrap_or_default())
}
