//! Has a running Slurm daemon take the config that was just swapped in.

use anyhow::Result;

use crate::host::Root;
use crate::host::systemd::{Job, Systemd};
use crate::slurm::change;
use crate::steps::install::{BACKUP, SLURM_CONF};
use crate::steps::judge;

/// Stands from before an install until the daemon has it, in case `watch` dies in between.
pub const PENDING: &str = "/run/mill-agent/config-pending";

/// Compares the installed config with the one that it replaced.
pub fn needs_restart(root: &Root) -> bool {
    let load = |path: &str| judge::load(&root.path(path), judge::target_version(None)).ok();
    let configs = load(&format!("{BACKUP}/slurm.conf")).zip(load(SLURM_CONF));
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
