//! Slurm's cloud nodes, read and changed many at a time.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};

use super::reason::{Blame, blame};
use crate::host::scontrol::{self, Record};
use crate::model::text::{is_name, one_line};
use crate::slurm::gclass::class_of;

/// Keeps a list within the kernel's 128 KiB for one argument.
const NAMES_PER_CALL: usize = 1000;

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

impl Node {
    pub fn from_record(record: &Record) -> Self {
        let stamp =
            record.get("Reason").and_then(|reason| reason.strip_suffix(']')?.rsplit_once('@'));
        Self {
            state: record.get("State").unwrap_or_default().into(),
            reason: record.reason().map(Into::into),
            reason_time: stamp.and_then(|(_, time)| time.parse().ok()),
            slurmd_started: record.time("SlurmdStartTime"),
            partitions: record.get("Partitions").map(Into::into),
            gres: record.get("Gres").map(Into::into),
        }
    }

    pub fn is(&self, word: &str) -> bool {
        self.state.split('+').any(|part| part.trim_end_matches('*') == word)
    }

    pub fn is_out_of_service(&self) -> bool {
        self.is("DOWN") || self.is("DRAIN") || self.is("FAIL")
    }

    /// Powered down, or on its way there.
    pub fn is_off(&self) -> bool {
        self.is("POWERED_DOWN") || self.is("POWERING_DOWN")
    }

    pub fn is_on(&self) -> bool {
        !self.is_off() && !self.is("POWERING_UP")
    }

    /// `idle~`, with no request to power it up or down.
    pub fn is_asleep(&self) -> bool {
        self.is("IDLE")
            && self.is("POWERED_DOWN")
            && !(self.is_out_of_service()
                || self.is("POWER_UP")
                || self.is("POWER_DOWN")
                || self.is("POWERING_DOWN"))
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
        let name = record.get("NodeName").filter(|name| class_of(name).is_some())?;
        Some((name.to_owned(), Node::from_record(&record)))
    };
    Ok(records.filter_map(node).collect())
}

pub async fn update(names: &[&str], state: &str, reason: Option<&str>) -> Result<()> {
    ensure!(
        names.iter().all(|name| class_of(name).is_some() && is_name(name, "._-", 255)),
        "a node's name is not valid"
    );
    let reason = reason.map(|reason| format!("Reason={}", one_line(reason, 500).replace('"', "'")));
    for names in names.chunks(NAMES_PER_CALL) {
        let (names, change) = (format!("NodeName={}", names.join(",")), format!("State={state}"));
        let arguments: Vec<_> =
            ["update", &names, &change].into_iter().chain(reason.as_deref()).collect();
        scontrol::run(&arguments).await.with_context(|| format!("cannot set nodes to {state}"))?;
    }
    Ok(())
}

/// Requeues the nodes' jobs without waiting for their slurmd, and has Slurm power them down.
pub async fn abandon(names: &[&str], reason: &str) -> Result<()> {
    update(names, "DOWN", Some(reason)).await?;
    update(names, "POWER_DOWN", None).await
}
