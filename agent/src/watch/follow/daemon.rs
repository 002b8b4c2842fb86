//! Has a running Slurm daemon take the config that was just swapped in.

use anyhow::Result;
use mill_core::slurm::change;

use crate::config::install::BACKUP;
use crate::config::slurm_config;
use crate::host::Root;
use crate::host::systemd::{Job, Systemd};

/// Stands from before an install until the daemon has it, in case `watch` dies in between.
pub const PENDING: &str = "/run/mill-agent/config-pending";

/// Compares the installed config with the one that it replaced.
pub fn needs_restart(root: &Root) -> bool {
    let previous = root.path(BACKUP).join("slurm.conf");
    let previous = slurm_config::load(&previous, slurm_config::target_version(None)).ok();
    let configs = previous.zip(slurm_config::installed(root));
    configs.is_none_or(|(old, new)| change::needs_restart(&old, &new))
}

/// Jobs outlive a restart of slurmd.
pub async fn update_slurmd(root: &Root) -> Result<()> {
    const UNIT: &str = "slurmd.service";
    let systemd = Systemd::connect().await?;
    if !systemd.is_active(UNIT).await? {
        return Ok(());
    }
    systemd.run(if needs_restart(root) { Job::Restart } else { Job::TryReload }, UNIT).await
}
