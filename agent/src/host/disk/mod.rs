//! Attached disks: finding one, reading what is on it, and mounting it.

pub mod ext4;
pub mod format;
pub mod survey;
#[cfg(test)]
mod tests;

use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::systemd::{GENERATED_HEADER, Job, UNIT_FOLDER, unit_name};
use super::{Change, Host};

const LINKS: &str = "/dev/disk/by-id";

/// In bytes. A device's metadata gives no size.
fn size(disk: &File) -> io::Result<u64> {
    (&*disk).seek(SeekFrom::End(0))
}

/// The link that Google's udev rules make, for SCSI and NVMe disks alike.
pub fn google_link(device_name: &str) -> PathBuf {
    Path::new(LINKS).join(format!("google-{device_name}"))
}

/// The disk attached under `device_name`. Without Google's rules, its serial number tells.
pub fn find(device_name: &str) -> Option<PathBuf> {
    let by_serial = || {
        let mut links = fs::read_dir(LINKS).ok()?.flatten();
        Some(
            links
                .find(|link| is_link_for(&link.file_name().to_string_lossy(), device_name))?
                .path(),
        )
    };
    Some(google_link(device_name))
        .filter(|link| link.exists())
        .or_else(by_serial)?
        .canonicalize()
        .ok()
}

/// The model is named in full, so that the disk `old_filer` is never taken for `filer`.
fn is_link_for(link: &str, device_name: &str) -> bool {
    const MODELS: [&str; 4] = [
        "scsi-0Google_PersistentDisk_",
        "scsi-0QEMU_QEMU_HARDDISK_",
        "nvme-QEMU_NVMe_Ctrl_",
        "virtio-",
    ];
    link.strip_suffix(device_name).is_some_and(|model| MODELS.contains(&model))
}

/// The source of what is mounted at `mountpoint`.
pub fn mounted_at(mountpoint: &str) -> Option<String> {
    let mounts = procfs::mounts().ok()?;
    mounts.into_iter().rev().find(|mount| mount.fs_file == mountpoint).map(|mount| mount.fs_spec)
}

/// Whether the source of a mount is `device`, as [`find`] gives it.
pub fn is_same(source: &str, device: &Path) -> bool {
    Path::new(source).canonicalize().is_ok_and(|source| source == device)
}

pub struct LocalMount<'a> {
    pub what: &'a Path,
    pub mountpoint: &'a str,
    pub kind: &'a str,
    pub options: &'a str,
}

impl LocalMount<'_> {
    fn unit(&self) -> String {
        format!("{}.mount", unit_name(self.mountpoint))
    }

    /// Mounts through a unit, so that systemd orders the shutdown.
    pub async fn start(&self, host: &Host) -> Result<()> {
        let Self { what, mountpoint, kind, options } = self;
        let text = format!(
            "{GENERATED_HEADER}[Mount]\nWhat={}\nWhere={mountpoint}\nType={kind}\nOptions={options}\n",
            what.display()
        );
        let change = host.write(&format!("{UNIT_FOLDER}/{}", self.unit()), &text)?;
        if change == Change::Replaced {
            host.reload_units().await?;
        }
        host.run_job(Job::Start, &self.unit()).await
    }
}
