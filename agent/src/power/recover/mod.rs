//! `power recover`: brings Slurm's nodes and the cloud's VMs back into agreement.

mod backoff;
mod plan;

use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use jiff::Timestamp;
use mill_gce::Deadline;
use serde::Serialize;

use self::plan::{Action, Facts, RecoverState, plan};
use super::outcome::brief;
use super::suspend::delete_each;
use super::{config, leftovers};
use crate::host::state_file::StateFile;
use crate::host::{Host, lock, paths};
use crate::power::cluster::{Cluster, TIMEOUT};
use crate::slurmctl::node_state::{Flag, StateChange};
use crate::slurmctl::nodes::{self, Nodes};
use crate::slurmctl::{reservation, scontrol};

const MEMORY_FILE: StateFile = StateFile::new(paths::RECOVER_STATE, 1, None);

#[derive(Serialize)]
pub struct RecoverReport {
    dry_run: bool,
    actions: Vec<Step>,
}

#[derive(Serialize)]
struct Step {
    #[serde(flatten)]
    action: Action,
    nodes: Vec<String>,
    error: Option<String>,
}

pub async fn recover(dry_run: bool) -> Result<RecoverReport> {
    let host = Host::system();
    let lock = (!dry_run).then(|| lock::open(&host, "recover")).transpose();
    let lock = lock.context("without --dry-run this needs root")?;
    if let Some(lock) = &lock {
        lock::take(lock, "recovering nodes", TIMEOUT).await?;
    }
    let mut pass = RecoverReport { dry_run, actions: Vec::new() };
    let before = nodes::elastic().await?;
    // A cluster with no cloud nodes needs no access to the Compute API.
    if before.is_empty() {
        return Ok(pass);
    }
    let cluster = Cluster::load(TIMEOUT).await?;
    let facts = gather(&cluster, before).await?;

    // A damaged memory only means that deleting takes one more pass.
    let saved = MEMORY_FILE.load(&host).ok().flatten();
    let mut memory: RecoverState = saved.unwrap_or_default();
    let plan = plan(&facts, &mut memory);
    if !dry_run {
        MEMORY_FILE.save(&host, &memory)?;
    }
    for (action, nodes) in plan {
        let outcome =
            if dry_run { Ok(()) } else { carry_out(&cluster, &facts, &action, &nodes).await };
        pass.actions.push(Step {
            action,
            nodes,
            error: outcome.err().map(|error| format!("{error:#}")),
        });
    }
    Ok(pass)
}

/// Fails unless everything was read in full.
async fn gather(cluster: &Cluster, before: Nodes) -> Result<Facts> {
    let backoff = cluster.settings.recover_backoff();
    // Before the VMs, so that a reservation's VM, if it has one, is surely in the list.
    let mut reserved = reservation::reserved_nodes().await?;
    reserved.retain(|name| cluster.class_of(name).is_some());
    let mut vms = cluster.vms(Deadline::after(TIMEOUT)).await?;
    // A list in pages is no snapshot, so a VM must be missing twice before its jobs are requeued.
    if before.iter().any(|(name, node)| node.state.is_on() && !vms.contains_key(name)) {
        vms.extend(cluster.vms(Deadline::after(TIMEOUT)).await?);
    }
    let mut nodes = nodes::elastic().await?;
    let foreign = vms.values().filter(|vm| !cluster.owns(vm)).map(|vm| vm.name.clone()).collect();
    vms.retain(|_, vm| cluster.owns(vm));
    let strays = vms.keys().filter(|name| !nodes.contains_key(*name)).cloned().collect();
    nodes.retain(|name, node| before.get(name) == Some(node) && cluster.class_of(name).is_some());
    let seconds = |span: Duration| i64::try_from(span.as_secs());
    Ok(Facts {
        nodes,
        vms,
        foreign,
        strays,
        reserved,
        now: Timestamp::now().as_second(),
        resume_timeout_s: seconds(config::resume_timeout())?,
        backoff_s: seconds(backoff)?,
    })
}

async fn carry_out(
    cluster: &Cluster,
    facts: &Facts,
    action: &Action,
    names: &[String],
) -> Result<()> {
    let borrowed: Vec<_> = names.iter().map(String::as_str).collect();
    match action {
        Action::PowerDown { reason } => nodes::down_and_power_off(&borrowed, reason).await,
        Action::Return => nodes::update(&borrowed, StateChange::Resume, None).await,
        Action::BackOff { reason } => nodes::update(&borrowed, StateChange::Down, Some(reason)).await,
        Action::DeleteVm => {
            let vms = names.iter().filter_map(|name| facts.vms.get(name)).collect();
            let refused = delete_each(cluster, vms, Deadline::after(3 * TIMEOUT)).await;
            match refused.first() {
                Some((name, error)) => Err(anyhow!("cannot delete {name}: {error}")),
                None => {
                    leftovers::remove_variables(cluster, &names.iter().cloned().collect()).await
                }
            }
        }
        Action::DeleteReservation => leftovers::remove_reservations(names.iter()).await,
        Action::Suspect | Action::Report { .. } => Ok(()),
    }
}

impl RecoverReport {
    pub fn has_failures(&self) -> bool {
        self.actions.iter().any(|step| step.error.is_some())
    }

    /// What a dry run has to say.
    pub fn text(&self) -> String {
        let line = |step: &Step| format!("{}: would {}\n", brief(&step.nodes), step.what());
        let lines: String = self.actions.iter().map(line).collect();
        if lines.is_empty() { "Nothing to do.\n".into() } else { lines }
    }

    pub fn log(&self) {
        for step in &self.actions {
            let (nodes, what) = (brief(&step.nodes), step.what());
            match (&step.error, &step.action) {
                (Some(error), _) => tracing::error!("{nodes}: failed to {what}: {error}"),
                (None, Action::Report { .. }) => tracing::warn!("{nodes}: {what}"),
                (None, _) => tracing::info!("{nodes}: {what}"),
            }
        }
    }
}

impl Step {
    fn what(&self) -> String {
        match &self.action {
            Action::PowerDown { reason } => {
                format!("requeue its jobs and power it down ({reason})")
            }
            Action::Return => "return it to idle~".into(),
            Action::BackOff { reason } => format!("keep it down ({reason})"),
            Action::Suspect => "delete its VM if the next pass also finds it powered down".into(),
            Action::DeleteVm => "delete its VM, which Slurm holds powered down".into(),
            Action::DeleteReservation => "delete the reservation of its last VM".into(),
            Action::Report { reason } => format!("leave its VM, which is being billed: {reason}"),
        }
    }
}
