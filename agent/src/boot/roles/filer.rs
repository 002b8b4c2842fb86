//! The filer is ready when its NFS server answers and exports the data disk.

use anyhow::{Context, Result};
use mill_core::diagnostic::{Code, Finding};
use mill_core::failure::Failure;

use super::data_disk;
use crate::boot::context::Boot;
use crate::boot::hooks;
use crate::boot::progress::{Check, Done, done};
use crate::config::{fetch, folder};
use crate::host::nfs::{self, Server, UNIT};
use crate::host::paths::FILER_HOOKS;
use crate::host::swap::Staging;
use crate::host::systemd::Job;

pub struct Filer {
    /// The server's threads and clients, in words.
    detail: String,
}

/// The exports apply only while the data disk is mounted, so they can be written before it is.
pub fn prepare(boot: &Boot<'_>) -> Result<Filer> {
    let (clients, machine) = (clients(boot)?, boot.measure()?.hardware);
    let threads = nfs::threads(machine.cpus, machine.memory_mib);
    let server = Server { clients: &clients, threads, shares_homes: boot.settings.shared_home };
    server.write_config(boot.host)?;
    Ok(Filer { detail: format!("{threads} threads, exporting to {}", clients.join(", ")) })
}

pub async fn activate(boot: &Boot<'_>, filer: Filer) -> Result<()> {
    boot.progress.step("data disk", data_disk::mount(boot)).await?;
    let was_running = boot.host.is_active(UNIT).await?;
    if !was_running {
        run_hooks(boot).await?;
    }
    boot.progress.step("nfsd", serve(boot, filer, was_running)).await
}

pub async fn dry_run(boot: &Boot<'_>, filer: Filer) -> Result<()> {
    boot.progress.step("data disk", data_disk::describe(boot)).await?;
    run_hooks(boot).await?;
    Server::bind_to_data_disk(boot.host)?;
    boot.progress.step("nfsd", async { done(filer.detail) }).await
}

fn clients(boot: &Boot<'_>) -> Result<Vec<String>> {
    let subnet = boot.vm.subnet.filter(|subnet| subnet.prefix_len() > 0);
    let subnet = subnet.map(|subnet| vec![subnet.to_string()]);
    let unknown =
        || Failure::BadConfig("the metadata gives no subnet to export to; set `export-to`".into());
    Ok(boot.settings.export_to.clone().or(subnet).ok_or_else(unknown)?)
}

/// A filer needs the bundle for its hooks alone, so it serves without one.
async fn run_hooks(boot: &Boot<'_>) -> Result<()> {
    if boot.vm.attribute(&fetch::attribute_name(boot.vm)?).is_none() {
        return Ok(());
    }
    let bundle = match fetch::fetch(boot.cloud, boot.vm, boot.cloud_deadline()).await {
        Ok(bundle) => bundle,
        Err(error) => {
            let message = format!("no hooks were run: {error:#}");
            boot.progress.add_findings([Finding::warning(Code::HookSkipped, message)]);
            return Ok(());
        }
    };
    if !bundle.tree.has("hooks/filer.d") {
        return Ok(());
    }
    let copy = Staging::create(boot.host.path(FILER_HOOKS))?;
    folder::write_folder(&bundle, copy.path())?;
    hooks::run(boot, copy.path()).await
}

async fn serve(boot: &Boot<'_>, filer: Filer, was_running: bool) -> Result<Done> {
    if Server::bind_to_data_disk(boot.host)?.happened() {
        boot.host.reload_units().await?;
    }
    // A reload renews the exports without disturbing clients.
    let job = if was_running { Job::Reload } else { Job::Start };
    boot.host.run_job(job, UNIT).await?;
    let look = async || Ok(nfs::check().await.map_or_else(Check::Pending, Check::Ready));
    let confirmed = boot.progress.wait_for("the NFS server", boot.join_deadline(None), look);
    confirmed.await.context("see `journalctl -u nfs-server`")?;
    done(filer.detail)
}
