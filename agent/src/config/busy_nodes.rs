//! The nodes that a new config must keep.

use anyhow::{Context, Result};

use crate::slurmctl::node_state::NodeState;
use crate::slurmctl::scontrol;

/// Those that are running jobs, as the controller sees it.
pub async fn busy_nodes() -> Result<Vec<String>> {
    let records =
        scontrol::show(&["nodes"]).await.context("cannot ask slurmctld which nodes are busy")?;
    // Slurm keeps dynamic nodes whatever the config says.
    let declared = records.iter().filter(|node| node.has_jobs() && !node.is("DYNAMIC_NORM"));
    Ok(declared.filter_map(|node| node.get("NodeName")).map(Into::into).collect())
}
