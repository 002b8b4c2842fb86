//! Tells Slurm at once that nodes won't come, so that their jobs don't wait for ResumeTimeout.

use std::time::Duration;

use anyhow::Result;
use mill_core::diagnostic::Code;
use mill_core::formats::fault::Fault;
use tokio::time::{Instant, sleep};

use super::Outcomes;
use crate::slurmctl::node_state::{Flag, StateChange};
use crate::slurmctl::nodes::{self, NodeStatus, Nodes};
use crate::slurmctl::reason;

/// Slurm looks for nodes to power down every second, though SuspendRate may put it off.
const POWER_DOWN_TIMEOUT: Duration = Duration::from_secs(15);
const POLL: Duration = Duration::from_millis(250);

pub async fn fail_nodes(names: Vec<String>, fault: Fault, why: &str, outcomes: &mut Outcomes) {
    if names.is_empty() {
        return;
    }
    if let Err(error) = tell_slurm(&names, &reason::start_failed(fault, why)).await {
        outcomes.warn(Code::SlurmNotTold, format!("Slurm does not know of the failure: {error:#}"));
    }
    outcomes.fail(names, &reason::tagged(fault, why));
}

async fn tell_slurm(names: &[String], reason: &str) -> Result<()> {
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    let seen = nodes::elastic().await?;
    let mut leaving =
        having(&names, &seen, |node| node.state.has(Flag::PoweringUp) && !node.is_held());
    nodes::down_and_power_off(&leaving, reason).await?;
    nodes::update(
        &having(&names, &seen, |node| node.state.is_asleep()),
        StateChange::Down,
        Some(reason),
    )
    .await?;

    // With idle_on_node_suspend, powering down makes a node idle, which hides it from `sinfo -R`.
    let end = Instant::now() + POWER_DOWN_TIMEOUT;
    while !leaving.is_empty() && Instant::now() < end {
        sleep(POLL).await;
        let seen = nodes::elastic().await?;
        let hidden = having(&leaving, &seen, |node| {
            node.state.is_off() && node.state.has(Flag::Idle) && !node.state.is_out_of_service()
        });
        nodes::update(&hidden, StateChange::Down, Some(reason)).await?;
        leaving = having(&leaving, &seen, |node| node.state.has(Flag::PowerDown));
    }
    Ok(())
}

fn having<'a>(
    names: &[&'a str],
    nodes: &Nodes,
    test: impl Fn(&NodeStatus) -> bool,
) -> Vec<&'a str> {
    names.iter().copied().filter(|name| nodes.get(*name).is_some_and(&test)).collect()
}
