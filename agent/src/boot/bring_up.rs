//! The steps of a boot, in order.

use std::time::{Duration, Instant};

use anyhow::Result;
use tokio::sync::oneshot;

use super::progress::Progress;
use super::{Options, fitness};
use crate::gce::{Cloud, Deadline};
use crate::host::systemd::Systemd;
use crate::host::{Root, automount};
use crate::model::role::Role;
use crate::model::settings::{Automounter, Settings, Source};
use crate::model::vm::Vm;
use crate::steps::install::{self, Ticket};
use crate::steps::signal::Waiter;
use crate::steps::{judge, settings};

/// A boot that knows its VM, and not yet its settings.
pub struct Start<'a> {
    pub options: &'a Options,
    pub cloud: Option<&'a Cloud>,
    pub progress: &'a Progress,
    pub vm: &'a Vm,
    pub deadline: Deadline,
}

/// What the steps of a boot share.
pub struct Boot<'a> {
    pub options: &'a Options,
    pub root: &'a Root,
    pub progress: &'a Progress,
    pub vm: &'a Vm,
    pub settings: Settings,
    /// `None` under `--root`.
    pub systemd: Option<Systemd>,
}

impl Start<'_> {
    pub async fn run(
        self,
        ticket: Result<Ticket>,
        waiter_found: oneshot::Sender<Option<Waiter>>,
    ) -> Result<()> {
        let Self { options, progress, vm, .. } = self;
        let root = &options.root;
        let expects_config = vm.cluster().is_ok() && settings::likely_role(vm) != Role::Filer;
        let (early, late) =
            if expects_config { (Some(ticket), None) } else { (None, Some(ticket)) };
        let (settings, mut installed) = tokio::join!(
            progress.step("settings", self.read_settings(waiter_found)),
            self.install_config(early),
        );
        let settings = settings?;
        if settings.role == Role::Filer {
            installed = Ok(());
        } else if late.is_some() {
            installed = self.install_config(late).await;
        }
        installed?;

        let systemd = if root.is_live() { Some(Systemd::connect().await?) } else { None };
        let boot = Boot { options, root, progress, vm, settings, systemd };
        progress.step("mounts", boot.set_up_mounts()).await?;
        if boot.settings.role == Role::Compute {
            let config = judge::load(&root.path(install::SLURM_CONF), boot.slurm_version())?;
            let deadline = Instant::now() + boot.settings.join_timeout.unwrap_or(Duration::ZERO);
            fitness::require_fit(&fitness::judge(&boot, &config, deadline).await?)?;
        }
        Ok(())
    }

    async fn read_settings(
        &self,
        waiter_found: oneshot::Sender<Option<Waiter>>,
    ) -> Result<(Settings, String)> {
        let loaded = settings::load(self.cloud, self.vm, &self.options.root, self.deadline).await;
        let set = loaded.raw.0.values().filter(|setting| setting.source != Source::Default).count();
        self.progress.update(|report| {
            report.role = Some(loaded.role);
            report.settings = loaded.raw.for_display();
        });
        self.progress.add_findings(loaded.findings);
        // With --metadata there is nobody to tell.
        let _ = waiter_found.send(loaded.waiter);
        Ok((loaded.settings?, format!("role {}, {set} not at their default", loaded.role)))
    }

    async fn install_config(&self, ticket: Option<Result<Ticket>>) -> Result<()> {
        let (Some(ticket), root) = (ticket, &self.options.root) else { return Ok(()) };
        let install = async {
            let installed = ticket?.install(self.cloud, self.vm, root, self.deadline).await?;
            let detail = installed.to_string();
            Ok((installed, detail))
        };
        let outcome = self.progress.step("config", install).await;
        self.progress.update(|report| match &outcome {
            Ok(installed) => {
                report.revision = Some(installed.revision.clone());
                report.digest = Some(installed.digest.clone());
            }
            Err(_) => report.revision = install::installed_revision(root),
        });
        outcome.map(drop)
    }
}

impl Boot<'_> {
    pub fn slurm_version(&self) -> crate::slurm::Version {
        match self.options.slurm_version {
            None if !self.root.is_live() => crate::slurm::Version::NEWEST,
            asked => judge::target_version(asked),
        }
    }

    async fn set_up_mounts(&self) -> Result<((), String)> {
        let Settings { mounts, automounter, .. } = &self.settings;
        let findings =
            automount::apply(self.root, self.systemd.as_ref(), *automounter, mounts).await?;
        self.progress.add_findings(findings);
        self.progress.update(|report| report.mounts = mounts.clone());
        let points: Vec<_> = mounts.iter().map(|mount| mount.mountpoint.as_str()).collect();
        let detail = match automounter {
            _ if points.is_empty() => "none".into(),
            Automounter::Systemd => format!("{} by systemd", points.join(", ")),
            Automounter::Autofs => format!("{} by autofs", points.join(", ")),
        };
        Ok(((), detail))
    }
}
