//! Slurm's cloud nodes, read and changed many at a time.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use mill_core::cluster::names::guess_class;

use super::reason::{Blame, blame};
use crate::slurmctl::node_state::NodeState;
use crate::slurmctl::scontrol::{self, Record};

pub type Nodes = BTreeMap<String, Node>;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Node {
    /// Such as `IDLE+CLOUD+POWERED_DOWN`.
    pub state: String,
    pub reason: Option<String>,
    /// In seconds since the epoch, as is `slurmd_started`.
    pub reason_time: Option<i64>,
    pub slurmd_started: Option<i64>,
    pub partitions: Option<String>,
    pub gres: Option<String>,
}

impl NodeState for Node {
    fn state(&self) -> &str {
        &self.state
    }
}

impl Node {
    pub fn from_record(record: &Record) -> Self {
        let stamp =
            record.get("Reason").and_then(|reason| reason.strip_suffix(']')?.rsplit_once('@'));
        Self {
            state: record.state().into(),
            reason: record.reason().map(Into::into),
            reason_time: stamp.and_then(|(_, time)| time.parse().ok()),
            slurmd_started: record.time("SlurmdStartTime"),
            partitions: record.get("Partitions").map(Into::into),
            gres: record.get("Gres").map(Into::into),
        }
    }

    pub fn blame(&self) -> Option<Blame> {
        self.reason.as_deref().map(blame)
    }

    /// Out of service for a reason that the agent must not lift or overwrite.
    pub fn is_held(&self) -> bool {
        self.is_out_of_service() && self.blame().is_none_or(|blame| blame == Blame::Administrator)
    }
}

/// The cloud nodes whose names give a class.
pub async fn read() -> Result<Nodes> {
    let output =
        scontrol::run(&["--all", "show", "node"]).await.context("cannot read Slurm's nodes")?;
    // One record at a time: ten thousand of them are far larger than what is kept of each.
    let records =
        output.split("\n\n").flat_map(scontrol::records).filter(|record| record.is("CLOUD"));
    let node = |record: Record| {
        let name = record.get("NodeName").filter(|name| guess_class(name, None).is_some())?;
        Some((name.to_owned(), Node::from_record(&record)))
    };
    Ok(records.filter_map(node).collect())
}

/// Requeues the nodes' jobs without waiting for their slurmd, and has Slurm power them down.
pub async fn down_and_power_off(names: &[&str], reason: &str) -> Result<()> {
    scontrol::update_nodes(names, "DOWN", Some(reason)).await?;
    scontrol::update_nodes(names, "POWER_DOWN", None).await
}
