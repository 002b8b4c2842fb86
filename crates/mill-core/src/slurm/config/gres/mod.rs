//! Generic resources: what slurm.conf declares, and what gres.conf supplies.

mod declared;
mod entry;
mod flags;
pub mod gpus;

pub use declared::Declared;
pub use entry::{GresEntries, GresEntry, GresLine};

/// Slices of a GPU, counted apart from the device files.
pub fn is_shared(name: &str) -> bool {
    name == "mps" || name == "shard"
}
