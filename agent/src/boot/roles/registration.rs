//! Starts slurmd, and learns from the controller what came of it. A running slurmd proves nothing.

use std::time::Instant;

use anyhow::{Result, bail, ensure};
use mill_core::diagnostic::Finding;
use mill_core::slurm::Config;

use crate::boot::context::Boot;
use crate::boot::diagnosis;
use crate::boot::progress::{Check, done};
use crate::host::kernel::Moment;
use crate::host::systemd::{Job, recent_errors};
use crate::slurmctl::node_reason::{self, Author, author};
use crate::slurmctl::node_state::NodeState;
use crate::slurmctl::scontrol::{self, Record};

const UNIT: &str = "slurmd.service";

pub struct Registration<'a> {
    boot: &'a Boot<'a>,
    config: &'a Config,
    node: &'a str,
    /// slurmd was up before this try began.
    pub was_running: bool,
}

/// What the controller's record says of this node.
#[derive(Debug, PartialEq, Eq)]
enum JoinState {
    Unregistered,
    Refused,
    PoweredOff,
    /// Out of service for a cause that a good boot has ended.
    Resumable,
    Down,
    Unanswering,
    Drained,
    Accepted,
}

/// `since` is the earliest start, in seconds since the epoch, that can be this slurmd's.
fn standing(record: &Record, since: i64) -> JoinState {
    if record.time("SlurmdStartTime").is_none_or(|started| started < since) {
        JoinState::Unregistered
    } else if record.is("INVALID_REG") {
        JoinState::Refused
    } else if !record.is_on() {
        JoinState::PoweredOff
    } else if record.is_out_of_service() && record.reason().map(author) == Some(Author::Boot) {
        JoinState::Resumable
    } else if record.is("DOWN") {
        JoinState::Down
    } else if record.is("NOT_RESPONDING") {
        JoinState::Unanswering
    } else if record.is_out_of_service() {
        JoinState::Drained
    } else {
        JoinState::Accepted
    }
}

/// Whether someone else has taken the node out of service.
pub fn is_held(record: &Record) -> bool {
    let is_slurms_own = |reason| ["Not responding", "ResumeTimeout reached"].contains(&reason);
    record.is_out_of_service()
        && record
            .reason()
            .is_some_and(|reason| author(reason) != Author::Boot && !is_slurms_own(reason))
}

impl<'a> Registration<'a> {
    pub async fn new(boot: &'a Boot<'a>, config: &'a Config, node: &'a str) -> Result<Self> {
        Ok(Self { boot, config, node, was_running: boot.host.is_active(UNIT).await? })
    }

    pub async fn is_refused_already(&self) -> bool {
        self.was_running
            && scontrol::node(self.node).await.is_ok_and(|record| record.is("INVALID_REG"))
    }

    pub async fn register(&self, deadline: Instant) -> Result<()> {
        let mut started = if self.was_running { Moment::boot() } else { Moment::now() };
        let job =
            if self.was_running && self.boot.config_is_new { Job::Reload } else { Job::Start };
        let start = async { self.boot.host.run_job(job, UNIT).await.and(done("running")) };
        self.boot.progress.step("slurmd", start).await?;

        // slurmd backs off for minutes from a controller that was away, and never repeats a
        // refused registration. One restart cures both.
        let mut may_restart = self.was_running;
        let look = async || {
            let record = match scontrol::node(self.node).await {
                Ok(record) => record,
                Err(error) => {
                    self.require_running().await?;
                    may_restart = true;
                    return Ok(Check::Pending(
                        diagnosis::cause(self.boot, self.config, &format!("{error:#}")).await,
                    ));
                }
            };
            let standing = standing(&record, started.earliest_epoch_second());
            let is_stale = matches!(
                standing,
                JoinState::Unregistered | JoinState::Refused | JoinState::Resumable
            );
            // A job that is allocated to a node that is still powering up has not started.
            let is_busy = record.has_jobs() && !record.is("POWERING_UP");
            if std::mem::take(&mut may_restart) && is_stale && !is_busy {
                started = Moment::now();
                self.boot.host.run_job(Job::Restart, UNIT).await?;
                return Ok(Check::Pending("slurmd has been restarted, to register again".into()));
            }
            self.act_on(standing, &record).await
        };
        let confirm = async {
            let state = self.boot.progress.wait_for("the controller", deadline, look).await?;
            done(format!("accepted by the controller, {state}"))
        };
        self.boot.progress.step("join", confirm).await
    }

    async fn act_on(&self, standing: JoinState, record: &Record) -> Result<Check<String>> {
        let (node, reason) = (self.node, record.reason().unwrap_or("no reason given"));
        let state = record.state();
        let cause = match standing {
            JoinState::Accepted => return Ok(Check::Ready(state.into())),
            JoinState::Drained => {
                let message = format!("the node is drained, and the agent leaves it so: {reason}");
                self.boot.progress.add_findings([Finding::warning("node-drained", message)]);
                return Ok(Check::Ready(state.into()));
            }
            JoinState::Refused => bail!(
                "the controller refused {node}: {reason}. This node's slurm.conf fits it, so the \
                 controller may run another; run `systemctl restart slurmctld` there"
            ),
            JoinState::Resumable => match scontrol::update_nodes(&[node], "RESUME", None).await {
                Ok(()) => "the node is being returned to service".into(),
                Err(error) => format!("cannot return the node to service: {error:#}"),
            },
            JoinState::Unregistered => {
                self.require_running().await?;
                "slurmd has not registered yet; see `journalctl -u slurmd`".into()
            }
            JoinState::PoweredOff => format!("Slurm's power saving holds the node as {state}"),
            JoinState::Down => format!(
                "the node is DOWN ({reason}); run `scontrol update NodeName={node} State=RESUME`"
            ),
            JoinState::Unanswering => {
                "it can't reach slurmd here; check DNS and the firewall".into()
            }
        };
        Ok(Check::Pending(cause))
    }

    async fn require_running(&self) -> Result<()> {
        ensure!(
            self.boot.host.is_active(UNIT).await?,
            "slurmd has exited: {}",
            recent_errors(UNIT).await
        );
        Ok(())
    }

    /// DOWN, because the job that woke the node is allocated already and must be requeued. Only a
    /// node that is running jobs is drained instead.
    pub async fn fence(&self, why: &str) {
        let fence = async {
            let record = scontrol::node(self.node).await?;
            let is_fenced = record.is("INVALID_REG")
                || (record.is("DOWN") && record.reason().map(author) == Some(Author::Boot));
            if is_fenced || is_held(&record) || record.is("POWERING_DOWN") {
                return Ok(());
            }
            let state = if self.was_running { "DRAIN" } else { "DOWN" };
            scontrol::update_nodes(
                &[self.node],
                state,
                Some(&format!("{}{why}", node_reason::PREFIX)),
            )
            .await
        };
        if let Err(error) = fence.await {
            tracing::warn!("cannot tell the controller to keep jobs away: {error:#}");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_fresh_registration_counts() {
        for (started, state, reason, expected) in [
            ("None", "IDLE+CLOUD+POWERING_UP", "", JoinState::Unregistered),
            ("99", "IDLE", "", JoinState::Unregistered),
            ("100", "IDLE+DRAIN+INVALID_REG", "Low CPUs", JoinState::Refused),
            ("100", "IDLE+DRAIN", "Low CPUs", JoinState::Resumable),
            ("100", "DOWN+CLOUD", "mill: no GPU", JoinState::Resumable),
            ("100", "DOWN+CLOUD+POWERING_DOWN", "mill: preempted", JoinState::PoweredOff),
            ("100", "IDLE+DRAIN", "bad fan", JoinState::Drained),
            ("100", "DOWN", "Node unexpectedly rebooted", JoinState::Down),
            ("100", "MIXED+CLOUD", "", JoinState::Accepted),
        ] {
            let text =
                format!("State={state}\nSlurmdStartTime={started}\nReason={reason} [root@1]");
            assert_eq!(standing(&scontrol::records(&text)[0], 100), expected, "{text}");
        }
    }
}
