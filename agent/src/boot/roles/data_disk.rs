//! The filer's data disk. Nothing that may hold data is ever formatted.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use mill_core::cluster::names;

use crate::boot::context::Boot;
use crate::boot::progress::{Done, done};
use crate::host::accounts::Owner;
use crate::host::disk::survey::{Contents, survey};
use crate::host::disk::{self, LocalMount, format};
use crate::host::nfs::{DATA, HOMES};

const DEVICE_NAME: &str = names::device::DATA;
const LABEL: &str = names::disk_label::DATA;

/// Writes the mounts' units for a dry run, which has no disk to look at.
pub async fn describe(boot: &Boot<'_>) -> Result<Done> {
    let device = disk::google_link(DEVICE_NAME);
    data_mount(&device).start(boot.host).await?;
    bind_homes(boot).await?;
    done(format!("{} at {DATA}, not looked at under --root", device.display()))
}

pub async fn mount(boot: &Boot<'_>) -> Result<Done> {
    let (device, state) = make_ready(boot).await?;
    data_mount(&device).start(boot.host).await?;
    let mut detail = format!("{} at {DATA}, {state}", device.display());
    create_folders()?;
    match format::grow(&device).await {
        Ok(true) => detail += ", grown",
        Ok(false) => {}
        Err(finding) => boot.progress.add_findings([finding]),
    }
    bind_homes(boot).await?;
    done(detail)
}

fn data_mount(device: &Path) -> LocalMount<'_> {
    LocalMount { what: device, mountpoint: DATA, kind: "ext4", options: "noatime,nosuid,nodev" }
}

/// NFSv4 gives a folder export options of its own only if it is a mount point.
async fn bind_homes(boot: &Boot<'_>) -> Result<()> {
    if !boot.settings.shared_home {
        return Ok(());
    }
    boot.host.create_folder(HOMES)?;
    LocalMount { what: Path::new(HOMES), mountpoint: HOMES, kind: "none", options: "bind" }
        .start(boot.host)
        .await
}

async fn make_ready(boot: &Boot<'_>) -> Result<(PathBuf, &'static str)> {
    let device = boot.wait_for_disk("the data disk", DEVICE_NAME).await?;
    if let Some(source) = disk::mounted_at(DATA) {
        let is_same = disk::is_same(&source, &device);
        ensure!(is_same, "{source} is mounted at {DATA}, in place of the data disk; unmount it");
        return Ok((device, "mounted already"));
    }
    let contents = survey(&device, LABEL).await.with_context(|| {
        format!(
            "the data disk {} is left untouched; attach a blank disk or one labelled {LABEL}",
            device.display()
        )
    })?;
    if contents == Contents::Ours {
        format::forget_marker(&device)?;
        return Ok((device, "adopted"));
    }
    format::format(&device, LABEL).await.context("cannot format the data disk")?;
    Ok((device, "formatted"))
}

/// `burrmill` is what the other machines see as `/mill`. Folders that exist are left as they are.
fn create_folders() -> Result<()> {
    for name in ["burrmill", "burrmill/data", "burrmill/etc", "burrmill/home"] {
        let path = Path::new(DATA).join(name);
        if path.symlink_metadata().is_ok() {
            continue;
        }
        // Made under another name, so that a power cut can't leave one that only root may write.
        let new = path.with_file_name(".mill-new");
        fs::create_dir_all(&new).with_context(|| format!("cannot create {}", path.display()))?;
        Owner::SHARE.chown(&new)?;
        fs::set_permissions(&new, fs::Permissions::from_mode(0o775))?;
        fs::rename(&new, &path).with_context(|| format!("cannot create {}", path.display()))?;
    }
    Ok(())
}
