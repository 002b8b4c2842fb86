//! Starts slurmd, and learns from the controller what came of it. A running slurmd proves nothing.

use std::time::Instant;

use anyhow::{Result, bail, ensure};
use mill_core::diagnostic::{Code, Finding};
use mill_core::formats::fault::Fault;
use mill_core::slurm::Config;

use crate::boot::context::Boot;
use crate::boot::diagnosis;
use crate::boot::progress::{Check, done};
use crate::host::kernel::Moment;
use crate::host::systemd::{Job, recent_errors};
use crate::slurmctl::node_state::{Flag, StateChange};
use crate::slurmctl::nodes::{self, NodeStatus};
use crate::slurmctl::reason::{self, Reason};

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
fn join_state(node: &NodeStatus, since: i64) -> JoinState {
    if node.slurmd_started.is_none_or(|started| started < since) {
        JoinState::Unregistered
    } else if node.state.has(Flag::InvalidReg) {
        JoinState::Refused
    } else if !node.state.is_on() {
        JoinState::PoweredOff
    } else if node.reason().is_some_and(Reason::ends_with_good_boot) {
        JoinState::Resumable
    } else if node.state.has(Flag::Down) {
        JoinState::Down
    } else if node.state.has(Flag::NotResponding) {
        JoinState::Unanswering
    } else if node.state.is_out_of_service() {
        JoinState::Drained
    } else {
        JoinState::Accepted
    }
}

/// Whether the node is out of service for a reason that a failed boot must leave standing.
pub fn keeps_its_reason(node: &NodeStatus) -> bool {
    node.reason().is_some_and(|reason| !reason.yields_to_failed_boot())
}

impl<'a> Registration<'a> {
    pub async fn new(boot: &'a Boot<'a>, config: &'a Config, node: &'a str) -> Result<Self> {
        Ok(Self { boot, config, node, was_running: boot.host.is_active(UNIT).await? })
    }

    pub async fn is_refused_already(&self) -> bool {
        self.was_running
            && nodes::one(self.node).await.is_ok_and(|node| node.state.has(Flag::InvalidReg))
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
            let node = match nodes::one(self.node).await {
                Ok(node) => node,
                Err(error) => {
                    self.require_running().await?;
                    may_restart = true;
                    return Ok(Check::Pending(
                        diagnosis::cause(self.boot, self.config, &format!("{error:#}")).await,
                    ));
                }
            };
            let state = join_state(&node, started.earliest_epoch_second());
            let is_stale = matches!(
                state,
                JoinState::Unregistered | JoinState::Refused | JoinState::Resumable
            );
            // A job that is allocated to a node that is still powering up has not started.
            let is_busy = node.state.has_jobs() && !node.state.has(Flag::PoweringUp);
            if std::mem::take(&mut may_restart) && is_stale && !is_busy {
                started = Moment::now();
                self.boot.host.run_job(Job::Restart, UNIT).await?;
                return Ok(Check::Pending("slurmd has been restarted, to register again".into()));
            }
            self.act_on(state, &node).await
        };
        let confirm = async {
            let state = self.boot.progress.wait_for("the controller", deadline, look).await?;
            done(format!("accepted by the controller, {state}"))
        };
        self.boot.progress.step("join", confirm).await
    }

    async fn act_on(&self, join_state: JoinState, status: &NodeStatus) -> Result<Check<String>> {
        let (node, state) = (self.node, &status.state);
        let reason = status.reason_text.as_deref().unwrap_or("no reason given");
        let cause = match join_state {
            JoinState::Accepted => return Ok(Check::Ready(state.to_string())),
            JoinState::Drained => {
                let message = format!("the node is drained, and the agent leaves it so: {reason}");
                self.boot.progress.add_findings([Finding::warning(Code::NodeDrained, message)]);
                return Ok(Check::Ready(state.to_string()));
            }
            JoinState::Refused => bail!(
                "the controller refused {node}: {reason}. This node's slurm.conf fits it, so the \
                 controller may run another; run `systemctl restart slurmctld` there"
            ),
            JoinState::Resumable => match nodes::update(&[node], StateChange::Resume, None).await {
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
            let node = nodes::one(self.node).await?;
            let is_fenced = node.state.has(Flag::InvalidReg)
                || (node.state.has(Flag::Down)
                    && node.reason().is_some_and(Reason::ends_with_good_boot));
            if is_fenced || keeps_its_reason(&node) || node.state.has(Flag::PoweringDown) {
                return Ok(());
            }
            let change = if self.was_running { StateChange::Drain } else { StateChange::Down };
            let reason = reason::start_failed(Fault::of(&self.boot.progress.report()), why);
            nodes::update(&[self.node], change, Some(&reason)).await
        };
        if let Err(error) = fence.await {
            tracing::warn!("cannot tell the controller to keep jobs away: {error:#}");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::slurmctl::scontrol;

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
            let node = NodeStatus::from_record(&scontrol::records(&text)[0]);
            assert_eq!(join_state(&node, 100), expected, "{text}");
        }
    }
}
