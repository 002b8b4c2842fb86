//! The other machines take a new config once the controller runs it.

use anyhow::Result;
use mill_core::bundle::ConfigVersion;
use mill_core::cluster::names;
use mill_core::cluster::role::Role;
use mill_core::diagnostic::Finding;
use mill_core::formats::report::Phase;
use mill_gce::Deadline;
use mill_gce::compute::Compute;

use super::ConfigVersions;
use super::daemon::update_slurmd;
use crate::config::install::Installer;
use crate::config::{refresh, slurm_config};
use crate::host::paths::CONFIG_PENDING;
use crate::watch::{CLOUD_TIMEOUT, VmSettings, Watch};

/// Says whether there is nothing more to wait for.
pub async fn follow(
    watch: &Watch<'_>,
    view: &VmSettings,
    versions: &ConfigVersions,
) -> Result<bool> {
    let host = watch.host;
    let controllers = controllers_edition(watch, view).await;
    let unknown = controllers.as_ref().err().filter(|_| versions.pending().is_some()).map(|error| {
        let message = format!(
            "cannot learn which config the controller runs: {error}; allow this VM compute.instances.getGuestAttributes"
        );
        Finding::warning("controller-unknown", message)
    });
    watch.report("controller", unknown);
    let is_forbidden =
        controllers.as_ref().is_err_and(|error| !matches!(error, mill_gce::Error::GaveUp { .. }));
    let controllers = controllers.ok().flatten();
    watch.note(|watch_state| watch_state.controllers = controllers.clone());

    let is_on = |edition: Option<&ConfigVersion>| {
        edition.zip(controllers.as_ref()).is_some_and(|(one, other)| one.is(other))
    };
    if is_on(versions.pending()) {
        host.write(CONFIG_PENDING, "")?;
        let installer = Installer::take(host)?.only(controllers.clone());
        let installed =
            refresh::refresh(installer, watch.cloud, host, Deadline::after(CLOUD_TIMEOUT)).await;
        let installed = installed.or_else(|error| host.remove(CONFIG_PENDING).and(Err(error)))?;
        tracing::info!(revision = installed.revision, "{installed}");
    }
    if host.path(CONFIG_PENDING).exists() {
        if view.role == Role::Compute {
            update_slurmd(host).await?;
        }
        host.remove(CONFIG_PENDING)?;
    }
    // The controller can move only to what is published, so once it is there, it stays.
    let is_waiting = versions.published.is_some() && !is_on(versions.published.as_ref());
    Ok(!is_waiting || (is_forbidden && versions.pending().is_none()))
}

/// From the controller's guest attribute. `None` while it is not up.
async fn controllers_edition(
    watch: &Watch<'_>,
    view: &VmSettings,
) -> Result<Option<ConfigVersion>, mill_gce::Error> {
    let config = slurm_config::installed(watch.host);
    let named = config
        .as_ref()
        .and_then(|config| config.values("SlurmctldHost").next()?.split(['(', '.']).next());
    let name =
        named.map_or_else(|| names::controller(view.vm.cluster().unwrap_or_default()), Into::into);
    drop(config);
    let compute = Compute::new(&watch.cloud.api, &view.vm.project, &view.vm.zone);
    let summary = compute.summary(&name, Deadline::after(CLOUD_TIMEOUT)).await?;
    let summary = summary.filter(|summary| matches!(summary.phase, Phase::Ready | Phase::Failed));
    Ok(summary.and_then(|summary| {
        Some(ConfigVersion { revision: summary.revision?, digest: summary.digest })
    }))
}
