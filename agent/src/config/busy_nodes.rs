//! Keeps the controller from a config that drops a busy node, whose jobs Slurm would kill.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use futures_util::{StreamExt, stream};
use mill_core::bundle::ConfigVersion;
use mill_core::failure::Failure;
use mill_core::slurm::Config;

use super::slurm_config;
use crate::host::state_file::StateFile;
use crate::host::{Host, paths};
use crate::slurmctl::config_notice::controller_listens;
use crate::slurmctl::node_state::Flag;
use crate::slurmctl::nodes;

const POSTPONED: StateFile = StateFile::new(paths::CONFIG_POSTPONED, 1, None);
/// For finding out whether any dropped node is up. systemd gives slurmctld's start 90 s in all.
const SEARCH_TIMEOUT: Duration = Duration::from_secs(30);
const SEARCH_WIDTH: usize = 64;

/// Marks the error of an install that `watch` will finish.
#[derive(Debug)]
pub struct Postponed;

impl std::fmt::Display for Postponed {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("the new config waits until slurmctld answers")
    }
}

/// The config that is waiting for slurmctld.
pub fn postponed(host: &Host) -> Option<ConfigVersion> {
    POSTPONED.load(host).ok()?
}

pub fn end_postponement(host: &Host) -> Result<()> {
    POSTPONED.remove(host)
}

/// Fails if the config `version`, in the folder `staged`, lacks a node that may be running jobs.
pub(super) async fn require_kept(
    host: &Host,
    current: &Config,
    staged: &Path,
    version: &ConfigVersion,
) -> Result<()> {
    let new = slurm_config::load(&staged.join("slurm.conf"), current.version())?;
    let is_dropped = |name: &str| new.node_named(name).is_none();
    if controller_listens(host, current).await
        && let Ok(busy) = busy_nodes().await
    {
        return match busy.iter().find(|node| is_dropped(node)) {
            Some(node) => bail!("it removes {node}, which is running jobs"),
            None => Ok(()),
        };
    }

    // Jobs outlive a restart of slurmctld, so any dropped node whose slurmd is up may have some.
    let search = async {
        let probes = stream::iter(current.slurmds()).map(async |slurmd| {
            // Lets the time limit end a search through millions of names.
            tokio::task::consume_budget().await;
            let is_up =
                is_dropped(&slurmd.name) && host.reaches(&slurmd.address, slurmd.port).await;
            is_up.then_some(slurmd.name)
        });
        Box::pin(probes.buffer_unordered(SEARCH_WIDTH).filter_map(async |up| up)).next().await
    };
    let doubt = match tokio::time::timeout(SEARCH_TIMEOUT, search).await {
        Ok(None) => return Ok(()),
        Ok(Some(node)) => format!("it removes {node}, which is up and may be running jobs"),
        Err(_) => "it removes nodes that may be running jobs".into(),
    };
    POSTPONED.save(host, version)?;
    Err(Failure::Unreachable(doubt)).context(Postponed)
}

/// Those that are running jobs, as the controller sees it.
async fn busy_nodes() -> Result<Vec<String>> {
    let mut nodes = nodes::all().await.context("cannot ask slurmctld which nodes are busy")?;
    // Slurm keeps dynamic nodes whatever the config says.
    nodes.retain(|_, node| node.state.has_jobs() && !node.state.has(Flag::DynamicNorm));
    Ok(nodes.into_keys().collect())
}
