//! The machine that a node line is held against.

use std::path::Path;

use crate::formats::hardware::Hardware;
use crate::slurm::Need;
use crate::slurm::folder::normalized;

/// Every Linux has these, and test clusters use them as pretended devices.
const ALWAYS_THERE: &[&str] =
    &["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"];

pub struct Machine<'a> {
    pub hardware: &'a Hardware,
    /// What messages call it.
    pub label: &'a str,
    pub lookups: Lookups,
}

/// Questions that [`Hardware`] doesn't cover. `None` is "can't be known from here".
#[derive(Clone, Copy)]
pub struct Lookups {
    pub exists: fn(&str) -> Option<bool>,
    pub file_system_mib: fn(&str) -> Option<u64>,
    pub meets: fn(&Need) -> Option<bool>,
}

impl Lookups {
    /// For a machine that is only described.
    pub const NONE: Self = Self { exists: |_| None, file_system_mib: |_| None, meets: |_| None };
}

impl Machine<'_> {
    /// Whether slurmd finds the device that gres.conf calls `written`.
    pub(crate) fn has_file(&self, written: &str) -> Option<bool> {
        if !written.starts_with('/') {
            // slurmd's working folder is `/` or a folder of its own, as its unit has it.
            return (!written.starts_with("dev/")).then_some(written.is_empty());
        }
        let path = normalized(Path::new(written));
        let path = path.to_str()?;
        let Hardware { device_files, gpus, .. } = self.hardware;
        let of_gpus = gpus.iter().filter_map(|gpu| gpu.device_file.as_ref());
        if ALWAYS_THERE.contains(&path) || device_files.iter().chain(of_gpus).any(|f| f == path) {
            // A device is no folder.
            Some(!written.ends_with('/') && !written.ends_with("/."))
        } else if path.strip_prefix("/dev/nvidia").is_some_and(|rest| !rest.contains('/')) {
            Some(false)
        } else {
            (self.lookups.exists)(written)
        }
    }

    pub(crate) fn file_system_mib(&self, path: &str) -> Option<u64> {
        match normalized(Path::new(path)) == Path::new("/tmp") {
            true => self.hardware.tmp_disk_mib,
            false => (self.lookups.file_system_mib)(path),
        }
    }
}
