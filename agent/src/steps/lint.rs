//! Checks the config in a folder, with no node at hand.

use std::path::Path;

use anyhow::Result;

use super::slurm_config;
use crate::model::failure::Failure;
use crate::slurm::{self, Remark, Version};

/// Errors come first. Each remark derefs to its finding.
pub fn lint(dir: &Path, version: Version) -> Result<Vec<Remark>> {
    let config = slurm_config::load(&dir.join("slurm.conf"), version)
        .map_err(|error| Failure::BadConfig(format!("{error:#}")))?;
    Ok(slurm::lint::lint(&config, &slurm_config::files_in(dir)))
}
