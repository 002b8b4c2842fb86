//! Generic resources: what slurm.conf declares, what gres.conf supplies, and how the two meet.

pub mod cores;
mod declared;
mod flags;
pub mod gpus;
mod merge;
mod restricted;
mod supply;
mod validate;

pub use declared::Declared;
pub use merge::{Resource, merge};
pub use supply::{GresLine, Supplies};
pub use validate::rejection;

/// Slices of a GPU, counted apart from the device files.
pub fn is_shared(name: &str) -> bool {
    name == "mps" || name == "shard"
}
