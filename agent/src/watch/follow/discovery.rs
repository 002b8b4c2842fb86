//! Learns which config the controller runs: from Slurm, and only failing that from the Compute API,
//! whose quota the power programs need.

use std::path::Path;

use mill_core::bundle::ConfigVersion;
use mill_core::cluster::names;
use mill_core::cluster::vm::Vm;
use mill_core::diagnostic::{Code, Finding};
use mill_core::formats::report::Phase;
use mill_core::slurm::{CONFIG_DIR, Config};
use mill_gce::compute::Compute;
use mill_gce::{Deadline, Error};
use tempfile::TempDir;
use tokio::time::Instant;

use super::pace::Pace;
use super::{ConfigVersions, Next};
use crate::config::fetch::fetch;
use crate::config::{folder, slurm_config};
use crate::host::paths::SLURM_CONF;
use crate::slurmctl::config_notice::{self, Answer, Notice};
use crate::watch::{CLOUD_TIMEOUT, VmSettings, Watch};

/// Gives what was learned, if anything, and whether asking again can tell more.
pub async fn controllers_config(
    watch: &Watch<'_>,
    machine: &VmSettings,
    versions: &ConfigVersions,
    pace: &Pace,
) -> (Option<Notice>, Next) {
    let config = slurm_config::installed(watch.host);
    if let Some(config) = &config
        && let Some(notice) = from_slurm(watch, &machine.vm, config, versions).await
    {
        watch.report("controller", None);
        return (Some(notice), Next::Retry);
    }
    if !pace.may_read_attribute(Instant::now()) {
        return (None, Next::Retry);
    }
    let (name, zone) = whereabouts(config.as_ref(), &machine.vm);
    let found = from_guest_attribute(watch, &machine.vm, &name, &zone).await;
    let (problem, is_lasting) = match &found {
        Ok(Found::NoSuchVm) => {
            let full_name = format!("{name}.ZONE.c.{}.internal", machine.vm.project);
            let advice = format!("if it is in another zone, set SlurmctldHost={name}({full_name})");
            (
                Some(format!(
                    "slurmctld doesn't say, and there is no VM {name} in {zone}; {advice}"
                )),
                false,
            )
        }
        Err(error) if versions.pending().is_some() => {
            (Some(format!("{error}; allow this VM compute.instances.getGuestAttributes")), false)
        }
        Err(error) => (None, !matches!(error, Error::GaveUp { .. })),
        Ok(_) => (None, false),
    };
    let warning = |why| {
        let message = format!("cannot learn which config the controller runs: {why}");
        Finding::warning(Code::ControllerUnknown, message)
    };
    watch.report("controller", problem.filter(|_| versions.follows).map(warning));
    let running = match found {
        Ok(Found::Running(version)) => Some(version),
        _ => None,
    };
    (
        Some(Notice { running, ..Notice::default() }),
        if is_lasting { Next::Done } else { Next::Retry },
    )
}

async fn from_slurm(
    watch: &Watch<'_>,
    vm: &Vm,
    config: &Config,
    versions: &ConfigVersions,
) -> Option<Notice> {
    let (host, installed_conf) = (watch.host, watch.host.path(SLURM_CONF));
    let answers = match config_notice::read(host, config, &installed_conf).await {
        Answer::Notice(notice) => return Some(notice),
        Answer::NotAsked => return None,
        Answer::NoNotice => true,
        Answer::Unreachable => false,
    };
    // An older controller posts no notice, but Slurm's hash of slurm.conf tells configs apart.
    let runs = async |conf: &Path| config_notice::controller_runs(host, conf).await;
    let running =
        |version: &ConfigVersion| Notice { running: Some(version.clone()), ..Notice::default() };
    let (installed, published) = (versions.installed.as_ref()?, versions.published.as_ref()?);
    let runs_installed = if answers { runs(&installed_conf).await } else { None };
    if installed.matches(published) {
        return runs_installed?.then(|| running(installed));
    }

    // The published config may also be the only one that reaches a controller on a new port.
    let copy = unpack_published(watch, vm, published).await?;
    let published_conf = copy.path().join("slurm.conf");
    let published_config = slurm_config::load(&published_conf, config.version()).ok()?;
    if !answers {
        match config_notice::read(host, &published_config, &published_conf).await {
            Answer::Notice(notice) => return Some(notice),
            Answer::NoNotice => {}
            Answer::Unreachable | Answer::NotAsked => return None,
        }
    }
    // An Include by its full path would lead Slurm from the copy to the installed files.
    let is_absolute_include =
        |line: &str| line.to_lowercase().starts_with("include") && line.contains(CONFIG_DIR);
    if published_config
        .sources()
        .any(|(_, text)| text.lines().map(str::trim).any(is_absolute_include))
    {
        return None;
    }
    match (runs_installed, runs(&published_conf).await?) {
        (Some(true), false) => Some(running(installed)),
        (Some(false), true) => Some(running(published)),
        (None, true) if !answers => Some(running(published)),
        _ => None,
    }
}

async fn unpack_published(watch: &Watch<'_>, vm: &Vm, expected: &ConfigVersion) -> Option<TempDir> {
    let bundle = fetch(Some(watch.cloud), vm, Deadline::after(CLOUD_TIMEOUT)).await.ok()?;
    let copy = tempfile::tempdir().ok().filter(|_| expected.matches(&bundle.version()))?;
    let write = move || folder::write_folder(&bundle, copy.path()).ok().map(|()| copy);
    tokio::task::spawn_blocking(write).await.ok()?
}

/// The controller's VM name and zone. Only a zonal DNS name gives another zone than this VM's.
fn whereabouts(config: Option<&Config>, vm: &Vm) -> (String, String) {
    let Some(controller) = config.and_then(|config| config.controllers().into_iter().next()) else {
        return (names::controller(vm.cluster().unwrap_or_default()), vm.zone.clone());
    };
    let zone = match controller.address.split('.').collect::<Vec<_>>()[..] {
        [_, zone, "c", .., "internal"] if mill_core::text::is_name(zone, "-", 63) => zone.into(),
        _ => vm.zone.clone(),
    };
    (controller.name, zone)
}

enum Found {
    Running(ConfigVersion),
    NotUp,
    NoSuchVm,
}

async fn from_guest_attribute(
    watch: &Watch<'_>,
    vm: &Vm,
    name: &str,
    zone: &str,
) -> Result<Found, Error> {
    let compute = Compute::new(&watch.cloud.api, &vm.project, zone);
    let Some(summary) = compute.summary(name, Deadline::after(CLOUD_TIMEOUT)).await? else {
        let instance = compute.instance(name, Deadline::after(CLOUD_TIMEOUT)).await;
        return Ok(if matches!(instance, Ok(None)) { Found::NoSuchVm } else { Found::NotUp });
    };
    Ok(match (summary.phase, summary.revision) {
        (Phase::Ready | Phase::Failed, Some(revision)) => {
            Found::Running(ConfigVersion { revision, digest: summary.digest })
        }
        _ => Found::NotUp,
    })
}
