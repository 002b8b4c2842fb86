//! The steps of a boot, in order.

use anyhow::Result;
use mill_core::cluster::role::Role;
use mill_core::cluster::settings::{Settings, Source};
use mill_core::cluster::vm::Vm;
use mill_core::diagnostic::Finding;
use mill_gce::{Cloud, Deadline};
use tokio::sync::oneshot;

use super::context::Boot;
use super::progress::{Done, Progress};
use super::{Options, host_key, machine, roles, software};
use crate::config::busy_nodes::busy_nodes;
use crate::config::install::{self, Installer};
use crate::settings::{self, Waiter};

/// A boot that knows its VM, and not yet its settings.
pub struct EarlyBoot<'a> {
    pub options: &'a Options,
    pub cloud: Option<&'a Cloud>,
    pub progress: &'a Progress,
    pub vm: &'a Vm,
    pub deadline: Deadline,
    /// The boot has run before since the machine started, so the role's daemon may be up.
    pub is_rerun: bool,
}

impl EarlyBoot<'_> {
    pub async fn run(
        self,
        installer: Result<Installer>,
        waiter_found: oneshot::Sender<Option<Waiter>>,
    ) -> Result<()> {
        let Self { options, cloud, progress, vm, .. } = self;
        let host = &options.host;
        // The runtime config may yet change the role, but it is slow and seldom does.
        let expects_config = vm.cluster().is_ok() && settings::likely_role(vm) != Role::Filer;
        let (early, late) =
            if expects_config { (Some(installer), None) } else { (None, Some(installer)) };
        let (settings, installed, prepared) = tokio::join!(
            progress.step("settings", self.read_settings(waiter_found)),
            self.install_config(early),
            machine::prepare(host, cloud, progress, vm),
        );
        let (settings, ()) = (settings?, prepared?);
        let installed = match settings.role {
            Role::Filer => Ok(false),
            _ if late.is_some() => self.install_config(late).await,
            _ => installed,
        };

        let config_is_new = matches!(installed, Ok(true));
        let boot = Boot { options, host, cloud, progress, vm, settings, config_is_new };
        let role = async {
            progress.step("mounts", machine::set_up_mounts(&boot)).await?;
            software::mount(&boot).await?;
            start_role(&boot, installed.map(drop)).await
        };
        tokio::join!(Box::pin(role), Box::pin(host_key::install(&boot))).0
    }

    async fn read_settings(
        &self,
        waiter_found: oneshot::Sender<Option<Waiter>>,
    ) -> Result<Done<Settings>> {
        let loaded =
            settings::load_for_boot(self.cloud, self.vm, &self.options.host, self.deadline).await;
        let set = loaded.raw.0.values().filter(|setting| setting.source != Source::Default).count();
        self.progress.update(|report| {
            report.role = Some(loaded.role);
            report.settings = loaded.raw.for_display();
        });
        self.progress.add_findings(loaded.findings);
        // With --metadata there is nobody to tell.
        let _ = waiter_found.send(loaded.waiter);
        let detail = format!("role {}, {set} changed from the default", loaded.role);
        Ok(Done { value: loaded.settings?, detail })
    }

    /// Says whether the config changed.
    async fn install_config(&self, installer: Option<Result<Installer>>) -> Result<bool> {
        let (Some(installer), host) = (installer, &self.options.host) else { return Ok(false) };
        let install = async {
            let may_have_jobs = self.is_rerun && settings::likely_role(self.vm) == Role::Control;
            // A controller that doesn't answer is running none.
            let busy =
                if may_have_jobs { busy_nodes().await.unwrap_or_default() } else { Vec::new() };
            let installed =
                installer?.keeping(busy).install(self.cloud, self.vm, host, self.deadline).await?;
            Ok(Done { detail: installed.to_string(), value: installed })
        };
        let outcome = self.progress.step("config", install).await;
        self.progress.update(|report| match &outcome {
            Ok(installed) => {
                report.revision = Some(installed.revision.clone());
                report.digest = Some(installed.digest.clone());
            }
            Err(_) => report.revision = install::installed_revision(host),
        });
        outcome.map(|installed| installed.changed)
    }
}

/// A bad bundle fails the boot, but only after the service has started on the last good one.
async fn start_role(boot: &Boot<'_>, installed: Result<()>) -> Result<()> {
    let Err(error) = installed else { return roles::bring_up(boot).await };
    let Some(revision) = install::installed_revision(boot.host) else { return Err(error) };
    if let Err(later) = roles::bring_up(boot).await {
        boot.progress.add_findings([Finding::error("last-good-config", format!("{later:#}"))]);
    }
    Err(error.context(format!("revision {revision} of the config stays in use")))
}
