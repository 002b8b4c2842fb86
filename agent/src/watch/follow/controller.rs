//! The controller tries a new config first, and goes back if Slurm refuses it.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use mill_core::bundle::ConfigVersion;
use mill_core::failure::Failure;
use mill_core::formats::summary::Summary;
use mill_gce::Deadline;

use super::ConfigVersions;
use super::daemon::needs_restart;
use crate::config::busy_nodes::busy_nodes;
use crate::config::install::{self, Installer};
use crate::config::{refresh, rollback};
use crate::host::Host;
use crate::host::paths::CONFIG_PENDING;
use crate::host::systemd::{Job, recent_errors};
use crate::readiness::{GuestChannel, Sent};
use crate::slurmctl::scontrol;
use crate::status;
use crate::watch::{CLOUD_TIMEOUT, Watch};

const UNIT: &str = "slurmctld.service";
const ANSWER_TIMEOUT: Duration = Duration::from_secs(90);

/// Says whether there is nothing more to wait for.
pub async fn apply_on_controller(watch: &Watch<'_>, versions: &ConfigVersions) -> Result<bool> {
    let host = watch.host;
    let is_interrupted = host.path(CONFIG_PENDING).exists();
    let edition = match (versions.pending(), &versions.installed) {
        (Some(_), _) => {
            let busy = if host.is_live() { busy_nodes().await? } else { Vec::new() };
            let installer = Installer::take(host)?.keeping(busy);
            host.write(CONFIG_PENDING, "")?;
            let installed =
                refresh::refresh(installer, watch.cloud, host, Deadline::after(CLOUD_TIMEOUT))
                    .await;
            if installed.is_err() && !is_interrupted {
                host.remove(CONFIG_PENDING)?;
            }
            let installed = installed?;
            tracing::info!(revision = installed.revision, "{installed}");
            ConfigVersion { revision: installed.revision, digest: Some(installed.digest) }
        }
        (None, Some(installed)) if is_interrupted => installed.clone(),
        (None, _) => return Ok(true),
    };
    let outcome = match activate(host, false).await {
        Ok(()) => Ok(true),
        Err(error) => roll_back(host, edition, versions, format!("{error:#}")).await,
    };
    host.remove(CONFIG_PENDING)?;
    outcome
}

async fn roll_back(
    host: &Host,
    refused: ConfigVersion,
    versions: &ConfigVersions,
    why: String,
) -> Result<bool> {
    rollback::roll_back(host, refused, why.clone())
        .await
        .with_context(|| format!("Slurm refused it: {why}"))?;
    let revision = install::installed_revision(host).unwrap_or_default();
    let before = versions.installed.as_ref().filter(|before| before.revision == revision);
    refresh::note_in_report(host, &revision, before.and_then(|before| before.digest.as_deref()));
    activate(host, true)
        .await
        .with_context(|| format!("Slurm refused it ({why}), and then revision {revision} too"))?;
    bail!(Failure::BadConfig(format!("Slurm refused it, so revision {revision} is back: {why}")))
}

async fn activate(host: &Host, may_be_down: bool) -> Result<()> {
    if !host.is_live() {
        return Ok(());
    }
    if needs_restart(host) || (may_be_down && !scontrol::controller_answers().await) {
        host.run_job(Job::Restart, UNIT).await?;
    } else if let Err(error) = scontrol::run(&["reconfigure"]).await {
        bail!("{error:#}; {}", recent_errors(UNIT).await);
    }
    let started = Instant::now();
    while !scontrol::controller_answers().await {
        let is_active = host.is_active(UNIT);
        if started.elapsed() > ANSWER_TIMEOUT || is_active.await.is_ok_and(|is_active| !is_active) {
            bail!("slurmctld doesn't answer: {}", recent_errors(UNIT).await);
        }
        tokio::time::sleep(Duration::from_millis(500)).await;
    }
    Ok(())
}

/// Publishes the revision in use, which is what the other machines wait for, unless `announced`
/// says the same. Says whether that is done.
pub async fn announce(watch: &Watch<'_>, announced: &mut Option<Summary>) -> bool {
    let Ok(Some(report)) = status::current(watch.host) else { return true };
    let summary = Summary::from(&report);
    if announced
        .as_ref()
        .is_some_and(|old| summary == Summary { time: summary.time, ..old.clone() })
    {
        return true;
    }
    let channel = GuestChannel(&watch.cloud.metadata);
    let sent = channel.publish_summary(&summary, Deadline::after(CLOUD_TIMEOUT)).await;
    *announced = (!matches!(sent, Sent::Failed { .. })).then_some(summary);
    announced.is_some()
}
