//! Reads a Slurm config from disk, and predicts Slurm's verdict on a node.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::host::slurm_install;
use crate::model::hardware::Hardware;
use crate::model::verdict::Verdict;
use crate::slurm::{self, Assessment, Config, Lookups, Machine, Version, hardware_line};

/// Several times the config of the largest cluster.
const MAX_FILE_BYTES: u64 = 64 << 20;

/// For hardware that was probed on the machine that this runs on.
pub const HERE: Lookups = Lookups {
    exists: |path| Path::new(path).try_exists().ok(),
    file_system_mib: |path| {
        // slurmd reports 0 for a path that is missing.
        let size = nix::sys::statvfs::statvfs(path)
            .map(|fs| fs.blocks().saturating_mul(fs.fragment_size()));
        Some(size.unwrap_or(0) >> 20)
    },
};

/// The version asked for, else the installed one, else the newest that has rules.
pub fn target_version(asked: Option<Version>) -> Version {
    asked.or_else(|| slurm_install::version()?.parse().ok()).unwrap_or(Version::NEWEST)
}

/// Reads `slurm_conf` and the files that go with it. A config that Slurm would refuse still
/// loads, and carries its problems. Paths under /etc/slurm are taken from `slurm_conf`'s folder.
pub fn load(slurm_conf: &Path, version: Version) -> Result<Config> {
    let text =
        read_text(slurm_conf).with_context(|| format!("cannot read {}", slurm_conf.display()))?;
    let name = slurm_conf.file_name().unwrap_or_default().to_string_lossy();
    Ok(Config::parse(&name, text, version, &files_in(slurm_conf.parent().unwrap_or(Path::new("")))))
}

pub fn files_in(dir: &Path) -> impl Fn(&Path) -> io::Result<String> {
    |path| {
        // To Slurm a device or a folder is an empty file. Opening a pipe could block.
        let path = dir.join(path);
        if fs::metadata(&path)?.is_file() { read_text(&path) } else { Ok(String::new()) }
    }
}

fn read_text(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    if File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE_BYTES {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Reads the output of `probe --json` or of `slurmd -C`.
pub fn read_hardware(path: &Path) -> Result<Hardware> {
    let read = || {
        let text = read_text(path)?;
        let text = text.trim_start_matches('\u{feff}').trim_start();
        let hardware: Hardware = match text.starts_with('{') {
            true => serde_json::from_str(text)?,
            false => hardware_line::parse(text)?,
        };
        let Hardware { cpus, sockets, cores_per_socket, threads_per_core, .. } = hardware;
        let counts = [cpus, sockets, cores_per_socket, threads_per_core];
        ensure!(hardware.memory_mib > 0 && !counts.contains(&0), "a count of CPUs or memory is 0");
        Ok(hardware)
    };
    read().with_context(|| {
        format!("cannot read {} as the output of `probe --json` or `slurmd -C`", path.display())
    })
}

/// The verdict from `hardware` alone.
pub fn judge(config: &Config, host_name: &str, hardware: &Hardware) -> Verdict {
    assess(config, host_name, hardware, Lookups::NONE).verdict
}

/// The verdict on this very machine, whose other devices and file systems can be looked at.
pub fn judge_here(config: &Config, host_name: &str, hardware: &Hardware) -> Verdict {
    assess(config, host_name, hardware, HERE).verdict
}

pub fn assess(
    config: &Config,
    host_name: &str,
    hardware: &Hardware,
    lookups: Lookups,
) -> Assessment {
    slurm::assess(config, host_name, &Machine { hardware, label: "this machine", lookups })
}
