//! The other machines take a new config once the controller runs it.

use anyhow::Result;
use mill_core::bundle::ConfigVersion;
use mill_core::cluster::role::Role;

use super::daemon::update_slurmd;
use super::discovery::controllers_config;
use super::pace::Pace;
use super::{ConfigVersions, Next, install};
use crate::config::install::Policy;
use crate::config::{rollback, slurm_config};
use crate::host::paths::{CONFIG_PENDING, SLURM_BACKUP};
use crate::status;
use crate::watch::{VmSettings, Watch};

pub async fn follow(
    watch: &Watch<'_>,
    machine: &VmSettings,
    versions: &ConfigVersions,
    pace: &Pace,
) -> Result<Next> {
    let host = watch.host;
    let is_running = |version: Option<&ConfigVersion>| {
        let on_controller = &watch.watch_state.borrow().on_controller;
        version.zip(on_controller.as_ref()).is_some_and(|(one, other)| one.matches(other))
    };
    // The controller can move only to what is published, so once it is there, it stays.
    let is_level =
        is_running(versions.installed.as_ref()) && is_running(versions.published.as_ref());
    let mut next = Next::Done;
    if !is_level {
        let (notice, retry) = controllers_config(watch, machine, versions, pace).await;
        watch.note(|watch_state| {
            if let Some(notice) = &notice {
                watch_state.on_controller = notice.running.clone();
                watch_state.refused = notice.refused().cloned();
            }
        });
        let notice = notice.unwrap_or_default();
        let previous = slurm_config::revision_in(host, SLURM_BACKUP);
        if let Some(running) = &notice.running {
            if versions.pending().is_some_and(|pending| pending.matches(running)) {
                let policy = Policy { role: machine.role, expect_version: Some(running.clone()) };
                host.write(CONFIG_PENDING, "")?;
                install(watch, policy)
                    .await
                    .or_else(|error| host.remove(CONFIG_PENDING).and(Err(error)))?;
            } else if versions.installed.as_ref().is_some_and(|own| notice.refuses(own))
                && previous.as_ref() == Some(&running.revision)
            {
                // This machine booted while the controller was down, and took what it had refused.
                host.write(CONFIG_PENDING, "")?;
                rollback::roll_back(host).await?;
                status::note_installed(host, running);
            }
        }
        if versions.published.is_some() && !is_running(versions.published.as_ref()) {
            next = retry;
        }
    }
    if host.path(CONFIG_PENDING).exists() {
        if machine.role == Role::Compute {
            update_slurmd(host).await?;
        }
        host.remove(CONFIG_PENDING)?;
    }
    Ok(next)
}
