//! Generic resources: what slurm.conf declares, and what gres.conf supplies.

pub mod cores;
mod declared;
mod flags;
pub mod gpus;
mod supply;

pub use declared::Declared;
pub use supply::{GresEntry, GresLine, Supplies};

/// Slices of a GPU, counted apart from the device files.
pub fn is_shared(name: &str) -> bool {
    name == "mps" || name == "shard"
}
