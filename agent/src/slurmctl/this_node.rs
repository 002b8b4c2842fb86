//! This machine as a Slurm node. Nothing here can name another.

use anyhow::Result;
use jiff::Timestamp;
use mill_core::slurm::Config;

use crate::slurmctl::node_reason::{Author, PREEMPTED, author};
use crate::slurmctl::node_state::NodeState;
use crate::slurmctl::{reservation, scontrol};

pub struct ThisNode {
    pub name: String,
    pub config: Config,
    host_name: String,
}

impl ThisNode {
    /// `None` if `config` has no node on the machine `host_name`.
    pub fn find(config: Config, host_name: String) -> Option<Self> {
        let name = config.node(&host_name)?.name().to_owned();
        Some(Self { name, config, host_name })
    }

    /// A reservation shuts out every job that has no time limit.
    pub fn jobs_have_time_limits(&self) -> bool {
        let Some(node) = self.config.node(&self.host_name) else { return false };
        let mut partitions =
            self.config.partitions().iter().filter(|partition| partition.contains(&node));
        partitions.all(|p| p.time_limit("MaxTime").or(p.time_limit("DefaultTime")).is_some())
    }

    /// How long past its limit a job may take to end, with a minute to spare.
    pub fn job_overrun_seconds(&self) -> i64 {
        let number =
            |key| self.config.value(key).and_then(|value| value.parse::<u16>().ok()).map(i64::from);
        60 + number("KillWait").unwrap_or(30) + 60 * number("OverTimeLimit").unwrap_or(0)
    }

    fn can_power_down(&self) -> bool {
        self.config.value("SuspendProgram").is_some()
            && self.config.value("ResumeProgram").is_some()
    }

    /// Has Slurm requeue the node's jobs now, and power the node down.
    pub async fn requeue_and_power_down(&self) -> Result<()> {
        let record = scontrol::node(&self.name).await?;
        let is_theirs = |reason: &&str| record.is("DRAIN") && author(reason) == Author::Other;
        // Powering down erases a drain, so an administrator's becomes DOWN, with its reason.
        let theirs = record.reason().filter(is_theirs);
        let force = async || scontrol::update_nodes(&[&self.name], "POWER_DOWN_FORCE", None).await;
        if theirs.is_none() && self.can_power_down() && force().await.is_ok() {
            // The first leaves the jobs completing until slurmd answers; the second doesn't wait.
            if let Err(error) = force().await {
                tracing::info!("{error:#}");
            }
            return Ok(());
        }
        // A node that is DOWN has no jobs left to requeue.
        if record.is("DOWN") {
            return Ok(());
        }
        scontrol::update_nodes(&[&self.name], "DOWN", Some(theirs.unwrap_or(PREEMPTED))).await
    }

    /// Keeps new jobs away for `reason`, or with `None` lifts such a hold. Anyone else's stays.
    pub async fn hold(&self, reason: Option<&str>) -> Result<()> {
        let record = scontrol::node(&self.name).await?;
        let is_ours = record.is("DRAIN") && record.reason().map(author) == Some(Author::Watch);
        let is_cloud = self.config.node(&self.host_name).is_some_and(|node| node.is_cloud());
        match reason {
            _ if record.is("POWERING_DOWN") => Ok(()),
            Some(_) if record.is_out_of_service() => Ok(()),
            // A plain drain would outlast the VM.
            Some(_) if is_cloud && self.can_power_down() => {
                scontrol::update_nodes(&[&self.name], "POWER_DOWN_ASAP", reason).await
            }
            Some(_) => scontrol::update_nodes(&[&self.name], "DRAIN", reason).await,
            None if is_ours => scontrol::update_nodes(&[&self.name], "RESUME", None).await,
            None => Ok(()),
        }
    }

    /// Makes the node's reservation begin at `start`, or with `None` removes it.
    pub async fn reserve(&self, start: Option<Timestamp>) -> Result<()> {
        let (wanted, now) = (start.map(Timestamp::as_second), Timestamp::now().as_second());
        if let Some(existing) = reservation::start(&self.name).await? {
            let is_right =
                |wanted: i64| wanted.abs_diff(existing) < 30 || wanted.max(existing) <= now;
            if wanted.is_some_and(is_right) {
                return Ok(());
            }
            reservation::delete(&self.name).await?;
        }
        match wanted {
            Some(wanted) => reservation::create(&self.name, wanted - now).await,
            None => Ok(()),
        }
    }
}
