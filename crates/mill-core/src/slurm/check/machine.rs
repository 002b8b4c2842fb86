//! The machine that a node line is held against.

use crate::formats::hardware::Hardware;

/// Every Linux has these, and test clusters use them as pretended devices.
const ALWAYS_THERE: &[&str] =
    &["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"];

pub struct Machine<'a> {
    pub hardware: &'a Hardware,
    /// What messages call it.
    pub label: &'a str,
    pub lookups: Lookups,
}

/// Questions about paths that [`Hardware`] doesn't cover. `None` is "can't be known from here".
#[derive(Clone, Copy)]
pub struct Lookups {
    pub exists: fn(&str) -> Option<bool>,
    pub file_system_mib: fn(&str) -> Option<u64>,
}

impl Lookups {
    /// For a machine that is only described.
    pub const NONE: Self = Self { exists: |_| None, file_system_mib: |_| None };
}

impl Machine<'_> {
    pub(crate) fn has_file(&self, path: &str) -> Option<bool> {
        let Hardware { device_files, gpus, .. } = self.hardware;
        let of_gpus = gpus.iter().filter_map(|gpu| gpu.device_file.as_ref());
        if ALWAYS_THERE.contains(&path) || device_files.iter().chain(of_gpus).any(|f| f == path) {
            Some(true)
        } else if path.strip_prefix("/dev/nvidia").is_some_and(|rest| !rest.contains('/')) {
            Some(false)
        } else {
            (self.lookups.exists)(path)
        }
    }

    pub(crate) fn file_system_mib(&self, path: &str) -> Option<u64> {
        match path.trim_end_matches('/') {
            "/tmp" => self.hardware.tmp_disk_mib,
            _ => (self.lookups.file_system_mib)(path),
        }
    }
}
