//! Checks the config in a folder, with no node at hand.

use std::path::Path;

use anyhow::Result;

use super::judge;
use crate::model::failure::Failure;
use crate::slurm::{self, Remark, Version};

/// Errors come first. Each remark derefs to its finding.
pub fn lint(dir: &Path, version: Version) -> Result<Vec<Remark>> {
    let config = judge::load(&dir.join("slurm.conf"), version)
        .map_err(|error| Failure::BadConfig(format!("{error:#}")))?;
    Ok(slurm::lint::lint(&config, &judge::files_in(dir)))
}
