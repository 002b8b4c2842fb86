//! `smoke-test`: tries one node of each class with a real job.

mod job;
mod trial;
mod verdict;

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use futures_util::FutureExt;
use futures_util::future::join_all;
use mill_core::cluster::names::guess_class;
use mill_core::failure::Failure;
use mill_core::text::one_line;
use mill_gce::Deadline;
use serde::Serialize;
use tokio::signal::unix::{SignalKind, signal};

use self::trial::Trial;
use self::verdict::SmokeResult;
use crate::host::accounts;
use crate::power::cluster::Cluster;
use crate::slurmctl::node_state::Flag;
use crate::slurmctl::nodes::{self, NodeStatus};

#[derive(Serialize)]
pub struct ClassReport {
    pub class: String,
    node: String,
    pub ready_after_s: Option<f64>,
    pub verdict: SmokeResult,
    reason: Option<String>,
    pub fix: Option<String>,
    left_running: bool,
}

impl ClassReport {
    pub fn is_fine(&self) -> bool {
        self.verdict == SmokeResult::Ok && !self.left_running
    }

    fn new(
        class: &str,
        node: &str,
        verdict: SmokeResult,
        reason: &str,
        suggested: Option<&str>,
    ) -> Self {
        let reason = one_line(reason, 1000);
        let fix = verdict.fix(class, node, &reason, suggested);
        let reason = (!reason.is_empty()).then_some(reason);
        Self {
            class: class.into(),
            node: node.into(),
            ready_after_s: None,
            verdict,
            reason,
            fix,
            left_running: false,
        }
    }
}

/// Tries the classes in `only`, or all of them.
pub async fn run(only: &[String], limit: Duration) -> Result<Vec<ClassReport>> {
    if !accounts::is_root() {
        let message = "only root may power the nodes down again; run `sudo mill-agent smoke-test`";
        return Err(Failure::Usage(message.into()).into());
    }
    let nodes = nodes::elastic().await?;
    let cluster = Cluster::load(Deadline::after(Duration::from_secs(5))).await.ok();
    let cluster_name = cluster.as_ref().map(|cluster| cluster.name.as_str());
    let mut chosen: BTreeMap<&str, (&str, &NodeStatus)> = BTreeMap::new();
    for (name, node) in &nodes {
        let best = chosen
            .entry(guess_class(name, cluster_name).unwrap_or_default())
            .or_insert((name, node));
        if rank(node) < rank(best.1) {
            *best = (name, node);
        }
    }
    if chosen.is_empty() {
        anyhow::bail!("Slurm shows no cloud node that is named <cluster>-node-<class>-<n>");
    }
    if let Some(unknown) = only.iter().find(|class| !chosen.contains_key(class.as_str())) {
        let known = chosen.into_keys().collect::<Vec<_>>().join(", ");
        return Err(Failure::Usage(format!(
            "there is no class `{}`; there are {known}",
            one_line(unknown, 60)
        ))
        .into());
    }
    chosen.retain(|class, _| only.is_empty() || only.iter().any(|own| own == class));

    let has_share = cluster.as_ref().is_none_or(|cluster| cluster.settings.has_share());
    let interrupted = interruption()?.shared();
    let trials = chosen.into_iter().map(|(class, (name, node))| {
        let (trial, interrupted) = (Trial::new(class, name, cluster.as_ref()), interrupted.clone());
        async move {
            let Some(reason) = node.reason() else {
                return trial.run(node, has_share, limit, interrupted).await;
            };
            let verdict = match reason.into() {
                SmokeResult::Failed => SmokeResult::Unavailable,
                verdict => verdict,
            };
            let text = node.reason_text.clone().unwrap_or_else(|| node.state.to_string());
            ClassReport::new(class, name, verdict, &text, None)
        }
    });
    Ok(join_all(trials).await)
}

/// A node that is off is the truest test, and disturbs nobody.
fn rank(node: &NodeStatus) -> u8 {
    match node {
        _ if node.state.is_out_of_service() || node.partitions.is_none() => 4,
        _ if node.state.is_asleep() => 0,
        _ if node.state.has(Flag::Idle) && node.state.is_on() => 1,
        _ if node.state.has(Flag::Idle) => 2,
        _ => 3,
    }
}

/// From here on, these signals no longer end the process.
fn interruption() -> Result<impl Future<Output = ()>> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut hangup = signal(SignalKind::hangup())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hangup.recv() => {}
        }
    })
}
