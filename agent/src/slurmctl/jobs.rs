//! Slurm's jobs.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context, Result};
use mill_core::slurm::Version;
use mill_core::slurm::hostlist::Hostlist;

use crate::host::command::Command;

const LIMIT: Duration = Duration::from_secs(60);

/// The nodes of each job that has any, and has not ended.
pub async fn node_lists() -> Result<Vec<Hostlist>> {
    let output = squeue("--format=%N").await?;
    let parse = |list| {
        Hostlist::parse(list, Version::DEFAULT)
            .map_err(|error| anyhow::anyhow!("cannot read the nodes of a job: {error}"))
    };
    output.split_whitespace().map(parse).collect()
}

/// The partitions that any job runs or waits in. One that waits may name several.
pub async fn partitions() -> Result<BTreeSet<String>> {
    let output = squeue("--format=%P").await?;
    Ok(output.lines().flat_map(|line| line.trim().split(',')).map(Into::into).collect())
}

async fn squeue(format: &str) -> Result<String> {
    let squeue = Command::new("squeue").args(["--all", "--noheader", format]);
    squeue.stdout(LIMIT).await.context("cannot read Slurm's jobs")
}
