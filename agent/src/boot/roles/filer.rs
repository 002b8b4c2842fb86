//! The filer is ready when its NFS server answers and exports the data disk.

use anyhow::{Context, Result};
use mill_core::diagnostic::Finding;
use mill_core::failure::Failure;

use super::data_disk;
use crate::boot::context::Boot;
use crate::boot::hooks;
use crate::boot::progress::Check;
use crate::config::folder;
use crate::config::install;
use crate::host::nfs::{self, Server, UNIT};
use crate::host::swap::Staging;
use crate::host::systemd::Job;

pub async fn bring_up(boot: &Boot<'_>) -> Result<()> {
    let clients = clients(boot)?;
    let mount_unit = boot.progress.step("data disk", data_disk::mount(boot)).await?;
    let was_running = match &boot.systemd {
        Some(systemd) => systemd.is_active(UNIT).await?,
        None => false,
    };
    if !was_running {
        run_hooks(boot).await?;
    }
    boot.progress.step("nfsd", serve(boot, &clients, &mount_unit, was_running)).await
}

fn clients(boot: &Boot<'_>) -> Result<Vec<String>> {
    let subnet = boot.vm.subnet.filter(|&(_, prefix)| prefix > 0);
    let subnet = subnet.map(|(address, prefix)| vec![format!("{address}/{prefix}")]);
    let unknown =
        || Failure::BadConfig("the metadata gives no subnet to export to; set `export-to`".into());
    Ok(boot.settings.export_to.clone().or(subnet).ok_or_else(unknown)?)
}

/// A filer needs the bundle for its hooks alone, so it serves without one.
async fn run_hooks(boot: &Boot<'_>) -> Result<()> {
    if boot.vm.attribute(&install::attribute_name(boot.vm)?).is_none() {
        return Ok(());
    }
    let bundle = match install::fetch(boot.cloud, boot.vm, boot.cloud_deadline()).await {
        Ok(bundle) => bundle,
        Err(error) => {
            let message = format!("no hooks were run: {error:#}");
            boot.progress.add_findings([Finding::warning("hook-skipped", message)]);
            return Ok(());
        }
    };
    if !bundle.tree.has("hooks/filer.d") {
        return Ok(());
    }
    // Not in /run, from where programs may not be run.
    let copy = Staging::create(boot.root.path("/var/lib/mill-agent/hooks"))?;
    folder::write_folder(&bundle, copy.path())?;
    hooks::run(boot, copy.path()).await
}

async fn serve(
    boot: &Boot<'_>,
    clients: &[String],
    mount_unit: &str,
    was_running: bool,
) -> Result<((), String)> {
    let machine = boot.measure()?.hardware;
    let threads = nfs::threads(machine.cpus, machine.memory_mib);
    let server = Server { clients, threads, shares_homes: boot.settings.shared_home };
    let changed = server.write_config(boot.root)?.happened();
    let is_newly_bound = Server::bind_to(boot.root, mount_unit)?.happened();
    if let Some(systemd) = &boot.systemd {
        if is_newly_bound {
            systemd.reload_units().await?;
        }
        // A reload renews the exports without disturbing clients.
        systemd.run(if changed && was_running { Job::Reload } else { Job::Start }, UNIT).await?;
        let look = async || Ok(nfs::check().await.map_or_else(Check::Pending, Check::Ready));
        let confirmed = boot.progress.wait_for("the NFS server", boot.join_deadline(None), look);
        confirmed.await.context("see `journalctl -u nfs-server`")?;
    }
    Ok(((), format!("{threads} threads, exporting to {}", clients.join(", "))))
}
