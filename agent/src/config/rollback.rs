//! Goes back to the previous config, and keeps the refused one from returning.

use anyhow::{Result, bail, ensure};
use mill_core::bundle::Bundle;
use mill_core::bundle::ConfigVersion;
use mill_core::failure::Failure;
use serde::{Deserialize, Serialize};

use super::install::LOCK_TIMEOUT;
use crate::host::paths::{REFUSED_CONFIG, SLURM_BACKUP, SLURM_DIR};
use crate::host::state_file::StateFile;
use crate::host::{Host, lock, swap};

/// slurmctld's unit refreshes the config at each start, and would undo a rollback without this.
const REFUSED: StateFile = StateFile::new(REFUSED_CONFIG, 1, None);

#[derive(Serialize, Deserialize)]
struct Refused {
    edition: ConfigVersion,
    why: String,
}

pub async fn roll_back(host: &Host, edition: ConfigVersion, why: String) -> Result<()> {
    let file = lock::open(host, "install")?;
    lock::take(&file, "installing the config", LOCK_TIMEOUT).await?;
    ensure!(
        host.path(SLURM_BACKUP).join("slurm.conf").exists(),
        "there is no previous config in {SLURM_BACKUP}"
    );
    REFUSED.save(host, &Refused { edition, why })?;
    swap::exchange(&host.path(SLURM_BACKUP), &host.path(SLURM_DIR))
}

pub fn refuse_if_rolled_back(bundle: &Bundle, host: &Host) -> Result<()> {
    let refused = REFUSED.load(host).ok().flatten();
    match refused {
        Some(Refused { edition, why, .. }) if edition.is(&bundle.edition()) => {
            bail!(Failure::BadConfig(format!(
                "Slurm refused revision {}, so it was rolled back: {why}. Publish another revision",
                edition.revision
            )))
        }
        _ => Ok(()),
    }
}
