//! Has a running Slurm daemon take the config that was just swapped in.

use anyhow::Result;
use mill_core::slurm::change;

use crate::config::slurm_config;
use crate::host::Host;
use crate::host::paths::SLURM_BACKUP;
use crate::host::systemd::Job;

/// Compares the installed config with the one that it replaced.
pub fn needs_restart(host: &Host) -> bool {
    let previous = host.path(SLURM_BACKUP).join("slurm.conf");
    let previous = slurm_config::load(&previous, slurm_config::version_on(host)).ok();
    let configs = previous.zip(slurm_config::installed(host));
    configs.is_none_or(|(old, new)| change::needs_restart(&old, &new))
}

/// Jobs outlive a restart of slurmd.
pub async fn update_slurmd(host: &Host) -> Result<()> {
    const UNIT: &str = "slurmd.service";
    if !host.is_active(UNIT).await? {
        return Ok(());
    }
    host.run_job(if needs_restart(host) { Job::Restart } else { Job::TryReload }, UNIT).await
}
