//! Reads a Slurm config from disk.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::{fs, io};

use anyhow::{Context, Result};
use mill_core::bundle::REVISION_FILE;
use mill_core::slurm::{Config, FileKind, Folder, Version};
use mill_core::text::{input, one_line};

use crate::host::Host;
use crate::host::paths::SLURM_CONF;
use crate::slurmctl::slurm_install;

/// The key that says where slurmctld saves its state, and its default.
pub const STATE_FOLDER: (&str, &str) = ("StateSaveLocation", "/var/spool");

/// Several times the config of the largest cluster.
const MAX_FILE_BYTES: u64 = 64 << 20;

/// The version asked for, else the installed one, else the image's.
pub fn target_version(asked: Option<Version>) -> Version {
    asked.unwrap_or_else(|| version_on(&Host::system()))
}

/// The version installed on `host`, else the image's.
pub fn version_on(host: &Host) -> Version {
    slurm_install::version(host).unwrap_or(Version::DEFAULT)
}

/// Reads `slurm_conf` and the files that go with it. A config that Slurm would refuse still
/// loads, and carries its problems. Paths under /etc/slurm are taken from `slurm_conf`'s folder.
pub fn load(slurm_conf: &Path, version: Version) -> Result<Config> {
    let text = input::read_text_keeping_bom(slurm_conf, MAX_FILE_BYTES)
        .with_context(|| format!("cannot read {}", slurm_conf.display()))?;
    let name = slurm_conf.file_name().unwrap_or_default().to_string_lossy();
    Ok(Config::parse(&name, text, version, &files_in(slurm_conf.parent().unwrap_or(Path::new("")))))
}

pub fn installed(host: &Host) -> Option<Config> {
    load(&host.path(SLURM_CONF), version_on(host)).ok()
}

/// The revision of the config in `folder`, if the agent put it there.
pub fn revision_in(host: &Host, folder: &str) -> Option<String> {
    host.read(&format!("{folder}/{REVISION_FILE}")).ok()?.map(|text| one_line(&text, 200))
}

pub fn files_in(dir: &Path) -> impl Folder {
    OnDisk(dir)
}

struct OnDisk<'a>(&'a Path);

impl Folder for OnDisk<'_> {
    fn read(&self, path: &Path) -> io::Result<String> {
        // To Slurm a device or a folder is an empty file. Opening a pipe could block.
        let path = self.0.join(path);
        match fs::metadata(&path)?.is_file() {
            true => input::read_text_keeping_bom(&path, MAX_FILE_BYTES),
            false => Ok(String::new()),
        }
    }

    fn kind(&self, path: &Path) -> io::Result<FileKind> {
        let about = fs::metadata(self.0.join(path))?;
        Ok(if about.is_dir() { FileKind::Folder } else { FileKind::of_file(about.mode()) })
    }

    fn list(&self, folder: &Path) -> Vec<String> {
        let entries = fs::read_dir(self.0.join(".").join(folder)).into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().into_string().ok()).collect()
    }
}
