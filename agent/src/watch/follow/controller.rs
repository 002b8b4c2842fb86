//! The controller tries a new config first, and goes back if slurmctld doesn't take it.

use anyhow::{Context, Result, anyhow, ensure};
use mill_core::bundle::ConfigVersion;
use mill_core::cluster::role::Role;
use mill_core::failure::Failure;

use super::daemon::{NotTaken, SCONTROL_TIMEOUT, update_slurmctld};
use super::{ConfigVersions, Next, install};
use crate::config::install::Policy;
use crate::config::refusal::{self, Refusal};
use crate::config::{job_guard, rollback, slurm_config};
use crate::host::Host;
use crate::host::paths::{CONFIG_PENDING, SLURM_DIR};
use crate::status;
use crate::watch::Watch;

pub async fn apply(watch: &Watch<'_>, versions: &ConfigVersions) -> Result<Next> {
    let host = watch.host;
    refusal::release_hold(host)?;
    let is_interrupted = host.path(CONFIG_PENDING).exists();
    let version = match (versions.pending(), &versions.installed) {
        (Some(_), _) => {
            // A slurmctld that an administrator has stopped stays stopped.
            let answer = host.run(&["scontrol", "ping"], SCONTROL_TIMEOUT).await;
            let is_up =
                answer.is_ok_and(|reply| reply.is_none_or(|reply| reply.contains(" is UP")));
            ensure!(is_up || is_interrupted, "slurmctld doesn't answer");
            host.write(CONFIG_PENDING, "")?;
            let installed =
                install(watch, Policy { role: Role::Control, expect_version: None }).await;
            if installed.is_err() && !is_interrupted {
                host.remove(CONFIG_PENDING)?;
            }
            installed?
        }
        (None, Some(installed)) if is_interrupted => installed.clone(),
        (None, _) => return job_guard::end_postponement(host).map(|()| Next::Done),
    };
    let outcome = match update_slurmctld(host, false).await {
        Ok(()) => Ok(Next::Done),
        Err(not_taken) => roll_back(host, version, versions, not_taken).await,
    };
    host.remove(CONFIG_PENDING)?;
    outcome
}

/// Fails even when all goes well, with what to report.
async fn roll_back(
    host: &Host,
    version: ConfigVersion,
    versions: &ConfigVersions,
    NotTaken { why, is_refusal }: NotTaken,
) -> Result<Next> {
    let what = if is_refusal { "Slurm refused it" } else { "slurmctld gave no verdict on it" };
    let refusal = Refusal { version, why: why.clone() };
    if is_refusal {
        refusal.remember(host)?
    } else {
        refusal.hold(host)?
    }
    rollback::roll_back(host).await.with_context(|| format!("{what}: {why}"))?;

    let revision = slurm_config::revision_in(host, SLURM_DIR).unwrap_or_default();
    let before = versions.installed.clone().filter(|before| before.revision == revision);
    let digest = before.and_then(|before| before.digest);
    status::note_installed(host, &ConfigVersion { revision: revision.clone(), digest });
    let restored = update_slurmctld(host, true).await;
    refusal::release_hold(host)?;
    if let Err(later) = restored {
        // What stops the previous config too, such as a full disk, is not the new one's fault.
        if is_refusal && later.is_refusal {
            refusal::forget(host)?;
        }
        return Err(anyhow!(
            "{what} ({why}), and revision {revision} fares no better: {}",
            later.why
        ));
    }
    let message = format!("{what}, so revision {revision} is back: {why}");
    Err(if is_refusal {
        Failure::BadConfig(message).into()
    } else {
        anyhow!("{message}; it will be tried again")
    })
}
