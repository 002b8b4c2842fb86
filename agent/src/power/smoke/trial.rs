//! One class's trial: its job, the wait for a verdict, and powering its node down again.

use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use mill_core::formats::report::Phase;
use mill_core::formats::summary::Summary;
use mill_core::text::rounded;
use mill_gce::Deadline;
use tokio::time::{Instant, sleep, timeout};

use super::ClassReport;
use super::job::{GPU_FAILED, Job, SHARE_FAILED};
use super::verdict::SmokeResult;
use crate::power::cluster::Cluster;
use crate::slurmctl::node_state::{Flag, StateChange};
use crate::slurmctl::nodes::{self, NodeStatus};
use crate::slurmctl::reason::Reason;
use crate::slurmctl::scontrol::Record;

const POLL: Duration = Duration::from_secs(1);
/// Guest attributes have a tight rate limit, which the node needs for itself.
const GUEST_POLL: Duration = Duration::from_secs(15);
const GUEST_LIMIT: Duration = Duration::from_secs(10);

pub struct Trial<'a> {
    class: &'a str,
    name: &'a str,
    /// Without one there is only Slurm's side to show.
    cluster: Option<&'a Cluster>,
    began: Instant,
    began_at: Timestamp,
    ready_after: Option<Duration>,
    progress: String,
    guest: Option<Summary>,
    guest_read: Instant,
}

impl<'a> Trial<'a> {
    pub fn new(class: &'a str, name: &'a str, cluster: Option<&'a Cluster>) -> Self {
        let (began, began_at) = (Instant::now(), Timestamp::now());
        Self {
            class,
            name,
            cluster,
            began,
            began_at,
            ready_after: None,
            progress: String::new(),
            guest: None,
            guest_read: began,
        }
    }

    pub async fn run(
        mut self,
        node: &NodeStatus,
        has_share: bool,
        limit: Duration,
        interrupted: impl Future,
    ) -> ClassReport {
        // Never cut short: a job whose id is unknown could not be cancelled.
        let job = match Job::submit(self.name, node, has_share).await {
            Ok(job) => job,
            Err(error) => {
                return ClassReport::new(
                    self.class,
                    self.name,
                    SmokeResult::Failed,
                    &format!("{error:#}"),
                    None,
                );
            }
        };
        let followed = tokio::select! {
            followed = timeout(limit, self.follow(&job)) => followed,
            _ = interrupted => Ok((SmokeResult::Interrupted, String::new())),
        };
        let (verdict, reason) = followed.unwrap_or_else(|_| {
            (SmokeResult::TimedOut, format!("after {}, {}", rounded(limit), self.progress))
        });
        self.show(if reason.is_empty() {
            verdict.words().into()
        } else {
            format!("{}: {reason}", verdict.words())
        });
        let suggested = self.guest.as_ref().and_then(|guest| guest.fix.as_deref());
        let mut row = ClassReport::new(self.class, self.name, verdict, &reason, suggested);
        row.ready_after_s = self.ready_after.map(|time| time.as_secs_f64());
        if let Err(error) = self.clean_up(&job, node.state.is_off()).await {
            tracing::error!("{} may still be running: {error:#}", self.name);
            row.left_running = true;
        }
        row
    }

    async fn follow(&mut self, job: &Job) -> (SmokeResult, String) {
        loop {
            // The job first: by the time that it has failed, its node says why.
            match async { anyhow::Ok((job.record().await?, nodes::one(self.name).await?)) }.await {
                Ok((job, node)) => {
                    if let Some(verdict) = self.conclude(&job, &node).await {
                        return verdict;
                    }
                }
                Err(error) => self.show(format!("{error:#}")),
            }
            sleep(POLL).await;
        }
    }

    async fn conclude(&mut self, job: &Record, node: &NodeStatus) -> Option<(SmokeResult, String)> {
        let state = job.get("JobState").unwrap_or_default();
        if node.state.is_on() && !node.state.is_out_of_service() && !node.state.has(Flag::PowerDown)
        {
            self.ready_after.get_or_insert(self.began.elapsed());
        }
        let is_lost = !["PENDING", "CONFIGURING", "RUNNING", "COMPLETING"].contains(&state);
        let comment = || job.get("Comment").unwrap_or("no answer").to_owned();
        match job.get("ExitCode") {
            _ if state == "COMPLETED" => return Some((SmokeResult::Ok, String::new())),
            Some(SHARE_FAILED) => return Some((SmokeResult::ShareFailed, comment())),
            Some(GPU_FAILED) => return Some((SmokeResult::GpuFailed, comment())),
            _ => {}
        }
        if is_lost || node.state.is_out_of_service() {
            let is_fresh = node.reason_time >= Some(self.began_at.as_second());
            let slurms =
                node.reason_text.clone().filter(|_| is_fresh || node.state.is_out_of_service());
            let verdict =
                slurms.as_deref().map_or(SmokeResult::Failed, |text| Reason::of(text).into());
            self.read_guest().await;
            return Some(match (slurms, &self.guest) {
                (_, Some(Summary { phase: Phase::Failed, reason: Some(own), fault, .. })) => {
                    let known =
                        fault.map(SmokeResult::from).filter(|own| *own != SmokeResult::Failed);
                    (known.unwrap_or(verdict), own.clone())
                }
                (Some(reason), Some(Summary { waiting_for: Some(what), .. })) => {
                    (verdict, format!("{reason}, waiting for {what}"))
                }
                (Some(reason), _) => (verdict, reason),
                (None, _) => {
                    let code = job.get("ExitCode").unwrap_or("?");
                    (verdict, format!("the job ended as {state}, with exit code {code}"))
                }
            });
        }

        if node.state.has(Flag::PoweringUp) && self.guest_read.elapsed() > GUEST_POLL {
            self.read_guest().await;
        }
        let progress = match &self.guest {
            _ if state == "PENDING" => {
                format!("the job is pending ({})", job.get("Reason").unwrap_or("just submitted"))
            }
            _ if node.state.is_on() => "the node is up, and running the job".into(),
            Some(Summary { phase: Phase::Failed, reason: Some(own), fault, .. }) => {
                return Some((fault.map_or(SmokeResult::Failed, Into::into), own.clone()));
            }
            Some(Summary { waiting_for: Some(what), .. }) => {
                format!("the node is waiting for {what}")
            }
            Some(guest) => format!("the node is {}", guest.phase),
            None => "powering up".into(),
        };
        self.show(progress);
        None
    }

    async fn read_guest(&mut self) {
        self.guest_read = Instant::now();
        let Some(cluster) = self.cluster else { return };
        let deadline = Deadline::once(GUEST_LIMIT);
        let summary = cluster.compute().summary(self.name, deadline).await.ok().flatten();
        self.guest = summary.filter(|summary| summary.time >= self.began_at).or(self.guest.take());
    }

    async fn clean_up(&self, job: &Job, was_off: bool) -> Result<()> {
        job.cancel().await?;
        let node = nodes::one(self.name).await?;
        // A failed registration drains the node, but that is Slurm's doing.
        let is_held = node.is_held() && !node.state.has(Flag::InvalidReg);
        let is_off = node.state.is_off() && !node.state.has(Flag::PowerUp);
        if !was_off || is_off || is_held || node.state.has(Flag::PowerDown) {
            return Ok(());
        }
        // Someone else's job may have joined ours.
        let is_busy = node.state.has(Flag::Allocated) || node.state.has(Flag::Mixed);
        nodes::update(
            &[self.name],
            if is_busy { StateChange::PowerDownAsap } else { StateChange::PowerDownForce },
            None,
        )
        .await?;
        tracing::info!("{}: powering {} down", self.class, self.name);
        Ok(())
    }

    fn show(&mut self, progress: String) {
        if progress != self.progress {
            tracing::info!(
                "{} ({}, {} s): {progress}",
                self.class,
                self.name,
                self.began.elapsed().as_secs()
            );
            self.progress = progress;
        }
    }
}
