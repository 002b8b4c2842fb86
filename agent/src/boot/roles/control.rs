//! The controller is ready when slurmctld answers.

use anyhow::{Result, bail, ensure};
use mill_core::failure::Failure;
use mill_core::slurm::Config;

use crate::boot::context::Boot;
use crate::boot::progress::Check;
use crate::boot::{diagnosis, hooks, slurm_folders};
use crate::config::install::SLURM_DIR;
use crate::host::systemd::{Job, Systemd, recent_errors};
use crate::slurmctl::scontrol;

const UNIT: &str = "slurmctld.service";
const RECOVER_TIMER: &str = "mill-agent-recover.timer";

pub async fn bring_up(boot: &Boot<'_>, config: &Config) -> Result<()> {
    slurm_folders::create(boot, config, &slurm_folders::SLURMCTLD)?;
    let Some(systemd) = &boot.systemd else {
        return hooks::run(boot, &boot.root.path(SLURM_DIR)).await;
    };
    if !systemd.is_active(UNIT).await? {
        hooks::run(boot, &boot.root.path(SLURM_DIR)).await?;
    } else if boot.config_is_new {
        systemd.run(Job::TryReload, UNIT).await?;
    }
    match (
        boot.progress.step("slurmctld", start(boot, systemd, config)).await,
        config.problems().find(|p| p.is_error()),
    ) {
        // Slurm's own words seldom name the line.
        (Err(error), Some(problem)) => {
            bail!(Failure::BadConfig(format!("{error:#}; {}", **problem)))
        }
        (started, _) => started?,
    }
    if let Err(error) = systemd.queue(Job::Start, RECOVER_TIMER).await {
        tracing::warn!("{error:#}");
    }
    Ok(())
}

async fn start(boot: &Boot<'_>, systemd: &Systemd, config: &Config) -> Result<((), String)> {
    systemd.run(Job::Start, UNIT).await?;
    let look = async || {
        let Err(complaint) = scontrol::ping().await else { return Ok(Check::Ready(())) };
        ensure!(
            systemd.is_active(UNIT).await?,
            "slurmctld has exited: {}",
            recent_errors(UNIT).await
        );
        Ok(Check::Pending(diagnosis::cause(boot, config, &format!("{complaint:#}")).await))
    };
    boot.progress.wait_for("slurmctld", boot.join_deadline(None), look).await?;
    Ok(((), "answers".into()))
}
