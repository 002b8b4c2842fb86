//! What the power programs take from the installed Slurm config.

use std::env;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use mill_core::bundle;
use mill_core::cluster::node_class::NodeClass;
use mill_core::cluster::node_class::file::ClassFile;
use mill_core::slurm::{Config, DEFAULT_RESUME_TIMEOUT, Version};
use mill_core::text::input;

use crate::config::slurm_config;

/// Slurm names it to the programs that it runs.
fn slurm_conf() -> PathBuf {
    let named = env::var_os("SLURM_CONF").filter(|path| !path.is_empty());
    named.map_or_else(|| crate::host::paths::SLURM_CONF.into(), Into::into)
}

pub fn installed() -> Option<Config> {
    slurm_config::load(&slurm_conf(), Version::DEFAULT).ok()
}

/// The longest that Slurm waits for any node to boot.
pub fn resume_timeout(config: Option<&Config>) -> Duration {
    config.map_or(DEFAULT_RESUME_TIMEOUT, Config::longest_resume_timeout)
}

/// How many nodes Slurm could ask for at once.
pub fn cloud_nodes(config: Option<&Config>) -> u64 {
    let lines = config.into_iter().flat_map(Config::node_lines).filter(|line| line.is_cloud());
    lines.map(|line| line.names().len()).sum()
}

pub fn class(name: &str) -> Result<NodeClass> {
    let file = ClassFile::path(name);
    let bytes = input::read(&slurm_conf().with_file_name(&file), bundle::MAX_BYTES)
        .with_context(|| format!("cannot read {file}"))?;
    ClassFile::read(&file, &bytes).into_class()
}
