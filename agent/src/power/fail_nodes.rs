//! Tells Slurm at once that nodes won't come, so that their jobs don't wait for ResumeTimeout.

use std::time::Duration;

use anyhow::Result;
use tokio::time::{Instant, sleep};

use super::Outcomes;
use crate::slurmctl::node_reason::PREFIX;
use crate::slurmctl::node_state::NodeState;
use crate::slurmctl::nodes::{self, Node, Nodes};
use crate::slurmctl::scontrol;

/// Slurm looks for nodes to power down every second, though SuspendRate may put it off.
const POWER_DOWN_TIMEOUT: Duration = Duration::from_secs(15);
const POLL: Duration = Duration::from_millis(250);

pub async fn fail_nodes(names: Vec<String>, why: &str, outcomes: &mut Outcomes) {
    if names.is_empty() {
        return;
    }
    if let Err(error) = tell_slurm(&names, &format!("{PREFIX}{why}")).await {
        outcomes.warn("slurm-not-told", format!("Slurm does not know of the failure: {error:#}"));
    }
    outcomes.fail(names, why);
}

async fn tell_slurm(names: &[String], reason: &str) -> Result<()> {
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    let seen = nodes::read().await?;
    let mut leaving = having(&names, &seen, |node| node.is("POWERING_UP") && !node.is_held());
    nodes::down_and_power_off(&leaving, reason).await?;
    scontrol::update_nodes(&having(&names, &seen, Node::is_asleep), "DOWN", Some(reason)).await?;

    // With idle_on_node_suspend, powering down makes a node idle, which hides it from `sinfo -R`.
    let end = Instant::now() + POWER_DOWN_TIMEOUT;
    while !leaving.is_empty() && Instant::now() < end {
        sleep(POLL).await;
        let seen = nodes::read().await?;
        let hidden = having(&leaving, &seen, |node| {
            node.is_off() && node.is("IDLE") && !node.is_out_of_service()
        });
        scontrol::update_nodes(&hidden, "DOWN", Some(reason)).await?;
        leaving = having(&leaving, &seen, |node| node.is("POWER_DOWN"));
    }
    Ok(())
}

fn having<'a>(names: &[&'a str], nodes: &Nodes, test: impl Fn(&Node) -> bool) -> Vec<&'a str> {
    names.iter().copied().filter(|name| nodes.get(*name).is_some_and(&test)).collect()
}
