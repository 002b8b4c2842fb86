//! Slurm's jobs.

use std::time::Duration;

use anyhow::{Context, Result};
use mill_core::slurm::Version;
use mill_core::slurm::hostlist::Hostlist;

use crate::host::command::Command;

const LIMIT: Duration = Duration::from_secs(60);

/// The nodes of each job that has any, and has not ended.
pub async fn node_lists() -> Result<Vec<Hostlist>> {
    let squeue = Command::new("squeue").args(["--all", "--noheader", "--format=%N"]).stdout(LIMIT);
    let output = squeue.await.context("cannot read Slurm's jobs")?;
    let parse = |list| {
        Hostlist::parse(list, Version::DEFAULT)
            .map_err(|error| anyhow::anyhow!("cannot read the nodes of a job: {error}"))
    };
    output.split_whitespace().map(parse).collect()
}
