//! What each role adds to a boot.

mod compute;
mod control;
mod data_disk;
mod filer;
mod registration;
mod share;

use anyhow::Result;
use mill_core::cluster::role::Role;

use super::context::Boot;
use super::{auth_key, hooks};
use crate::config::install::SLURM_DIR;
use crate::config::slurm_config::{self, SLURM_CONF};
use crate::host::systemd::Job;

const CONFIG_UNIT: &str = "slurmconf.service";

pub async fn bring_up(boot: &Boot<'_>) -> Result<()> {
    let role = boot.settings.role;
    if role == Role::Filer {
        return Box::pin(filer::bring_up(boot)).await;
    }
    let config = slurm_config::load(&boot.root.path(SLURM_CONF), boot.slurm_version())?;
    let outcome = async {
        auth_key::install(boot, &config).await?;
        match role {
            Role::Compute => Box::pin(compute::bring_up(boot, &config)).await,
            Role::Control => Box::pin(control::bring_up(boot, &config)).await,
            _ => hooks::run(boot, &boot.root.path(SLURM_DIR)).await,
        }
    };
    let outcome = outcome.await;
    // Only an active unit can be reloaded. On a login node that is part of being ready.
    let activated = match &boot.systemd {
        Some(systemd) if role == Role::Login => systemd.run(Job::Start, CONFIG_UNIT).await,
        Some(systemd) => systemd.queue(Job::Start, CONFIG_UNIT).await.map(drop),
        None => Ok(()),
    };
    if let Err(error) = activated {
        tracing::warn!("{error:#}");
    }
    outcome
}
