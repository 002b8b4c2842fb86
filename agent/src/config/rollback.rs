//! Goes back to the config that the last install replaced.

use anyhow::{Result, ensure};

use super::install::exclude_installs;
use super::local_secrets;
use crate::host::paths::{SLURM_BACKUP, SLURM_DIR};
use crate::host::{Host, swap};

pub async fn roll_back(host: &Host) -> Result<()> {
    let _lock = exclude_installs(host).await?;
    let (current, previous) = (host.path(SLURM_DIR), host.path(SLURM_BACKUP));
    ensure!(previous.join("slurm.conf").exists(), "there is no previous config in {SLURM_BACKUP}");
    local_secrets::carry_over(&current, &previous)?;
    swap::exchange(&previous, &current)
}
