//! Memory and scratch space, as slurmd counts them.

use std::path::Path;

use anyhow::{Context, Result};

const PAGE_KIB: u64 = 4;

pub fn total_mib(sysroot: &Path) -> Result<u64> {
    let path = sysroot.join("proc/meminfo");
    // procfs's Meminfo insists on a dozen other lines, which containers and copies may lack.
    let kib = super::read(&path)?
        .lines()
        .find_map(|line| {
            line.strip_prefix("MemTotal:")?.trim().strip_suffix("kB")?.trim().parse().ok()
        })
        .with_context(|| format!("{} has no MemTotal line in kB", path.display()))?;
    Ok(as_slurmd_counts(kib))
}

/// slurmd passes the page count through a 32-bit float, so above 64 GiB it may gain a MiB.
fn as_slurmd_counts(kib: u64) -> u64 {
    let pages = (kib / PAGE_KIB) as f32;
    (f64::from(pages) * PAGE_KIB as f64 / 1024.0) as u64
}

pub fn file_system_mib(path: &str) -> Option<u64> {
    let about = nix::sys::statvfs::statvfs(path).ok()?;
    Some(about.blocks().saturating_mul(about.fragment_size()) >> 20)
}

#[cfg(test)]
mod tests {
    use super::as_slurmd_counts;

    #[test]
    fn large_memories_round_as_in_slurmd() {
        assert_eq!(as_slurmd_counts(3_772_032), 3683);
        assert_eq!(as_slurmd_counts(17_039_359 * 4), 66_560);
    }
}
