//! What a VM does as it goes away. `watch` and the stop unit race to do it, and the first wins.

use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;
use mill_core::cluster::role::Role;
use mill_gce::{Cloud, Deadline};
use tokio::time::{sleep, timeout};

use crate::host::paths::HANDED_BACK_MARKER;
use crate::host::systemd::Job;
use crate::host::{Host, lock, sd_notify};
use crate::readiness::withdrawal::withdraw;
use crate::slurmctl::this_node::ThisNode;
use crate::status::{report_file, watch_file};

/// Google cuts the power 30 s after the notice.
const HAND_BACK_TIMEOUT: Duration = Duration::from_secs(22);
const QUERY_TIMEOUT: Duration = Duration::from_secs(5);
/// A stop this close to the VM's deadline is Google's doing.
const DEADLINE_SLACK_SECONDS: i64 = 60;

pub async fn preempted(cloud: &Cloud, host: &Host) {
    let why = "Google has preempted this VM";
    tracing::warn!("{why}");
    sd_notify::show_status(why);
    let stop_boot = async {
        // Or its next try would put the node back in service.
        if sd_notify::is_present() {
            host.to_console(why);
            host.run_job(Job::Stop, "mill-agent-boot.service").await?;
        }
        anyhow::Ok(())
    };
    let withdrawal = async {
        if let Ok(Err(error)) = timeout(QUERY_TIMEOUT, stop_boot).await {
            tracing::info!("{error:#}");
        }
        withdraw(cloud, host, why).await;
    };
    if let (Err(error), ()) = tokio::join!(requeue_and_power_down(host), withdrawal) {
        tracing::error!("{error:#}");
    }
}

/// Runs before slurmd, the jobs, munge and the network are stopped.
pub async fn shut_down(cloud: &Cloud, host: &Host) -> Result<()> {
    let watch_state = watch_file::load(host);
    let is_preempted = cloud.metadata.is_preempted(Deadline::within(QUERY_TIMEOUT)).await;
    let is_due = |end: Timestamp| {
        end.duration_since(Timestamp::now()).as_secs().abs() < DEADLINE_SLACK_SECONDS
    };
    let why = match is_preempted {
        Ok(true) => "Google has preempted this VM",
        _ if watch_state.deadline.is_some_and(is_due) => "this VM has reached its deadline",
        not_preempted => {
            if let Err(error) = not_preempted {
                tracing::warn!("cannot tell whether this is a preemption: {error}");
            }
            let unreserve = async {
                let node = watch_state.is_reserved.then(|| this_node(host)).flatten();
                let Some(node) = node else { return Ok(()) };
                timeout(HAND_BACK_TIMEOUT / 2, node.reserve(None)).await?
            };
            return tokio::join!(unreserve, withdraw(cloud, host, "the machine is shutting down"))
                .0;
        }
    };
    tracing::warn!("{why}");
    tokio::join!(requeue_and_power_down(host), withdraw(cloud, host, why)).0
}

fn this_node(host: &Host) -> Option<ThisNode> {
    let report = report_file::load(host).ok().flatten().unwrap_or_default();
    let may_be_node = report.role.is_none_or(|role| role == Role::Compute);
    may_be_node.then(|| super::this_node(host, report.vm.as_deref())).flatten()
}

/// Tells the controller before anything signals the jobs: one that exits first is not requeued.
async fn requeue_and_power_down(host: &Host) -> Result<()> {
    let (started, file) = (Instant::now(), lock::open(host, "departure")?);
    lock::take(&file, "telling the controller", HAND_BACK_TIMEOUT).await?;
    // Once only: by a later time, the node's name may be another VM's.
    if host.path(HANDED_BACK_MARKER).exists() {
        return Ok(());
    }
    // A node that is still booting may have neither its config nor munge yet.
    let node = loop {
        let is_booting = report_file::load(host).ok().flatten().is_some_and(|report| {
            !report.phase.is_settled() && report.role.is_none_or(|role| role == Role::Compute)
        });
        let outcome = match this_node(host) {
            Some(node) => node.requeue_and_power_down().await.map(|()| node),
            None if is_booting && host.name().is_some() => {
                Err(anyhow::anyhow!("there is no config yet"))
            }
            None => return Ok(()),
        };
        match outcome {
            Ok(node) => break node,
            Err(error) if started.elapsed() > HAND_BACK_TIMEOUT => {
                return Err(error.context("cannot tell the controller that this node is going"));
            }
            Err(_) => sleep(Duration::from_millis(250)).await,
        }
    };
    host.write(HANDED_BACK_MARKER, "")?;
    tracing::info!(
        node = node.name,
        "the controller has taken {} back, and requeues its jobs",
        node.name
    );
    node.reserve(None).await
}
