//! Goes back to the previous config, and keeps the refused one from returning.

use anyhow::{Result, bail, ensure};
use mill_core::bundle::Bundle;
use mill_core::bundle::ConfigVersion;
use mill_core::failure::Failure;
use serde::{Deserialize, Serialize};

use super::install::{BACKUP, LOCK_TIMEOUT, SLURM_DIR};
use crate::host::{Root, lock, swap};

/// slurmctld's unit refreshes the config at each start, and would undo a rollback without this.
const REFUSED: &str = "/var/lib/mill-agent/refused-config.json";

#[derive(Serialize, Deserialize)]
struct Refused {
    format: u32,
    edition: ConfigVersion,
    why: String,
}

pub async fn roll_back(root: &Root, edition: ConfigVersion, why: String) -> Result<()> {
    let file = lock::open(root, "install")?;
    lock::take(&file, "installing the config", LOCK_TIMEOUT).await?;
    ensure!(
        root.path(BACKUP).join("slurm.conf").exists(),
        "there is no previous config in {BACKUP}"
    );
    root.write(REFUSED, &serde_json::to_string(&Refused { format: 1, edition, why })?)?;
    swap::exchange(&root.path(BACKUP), &root.path(SLURM_DIR))
}

pub fn refuse_if_rolled_back(bundle: &Bundle, root: &Root) -> Result<()> {
    let refused = root.read(REFUSED)?.and_then(|text| serde_json::from_str::<Refused>(&text).ok());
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
