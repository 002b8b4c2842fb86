//! Slurm's config files and its rules for admitting a node. Nothing here touches the machine.
//!
//! `syntax` turns files into records, `config` gives them meaning, and `check` predicts what the
//! daemons do with them. `release` has what differs between Slurm's releases.

pub(crate) mod check;
pub(crate) mod config;
mod folder;
pub mod hardware_line;
pub mod hostlist;
#[cfg(test)]
mod proptests;
mod release;
mod syntax;
pub mod vocabulary;

pub use check::advice::memory::with_headroom;
pub use check::assessment::{Assessment, assess};
pub use check::machine::{Lookups, Machine};
pub(crate) use check::{advice, assessment, rules};
pub use config::addresses::Daemon;
pub use config::requirement::Need;
pub use config::resume_timeout::DEFAULT_RESUME_TIMEOUT;
pub use config::{Config, change};
pub(crate) use config::{node, shape};
pub use folder::{FileKind, Files, Folder};
pub use release::Version;

/// Where Debian's Slurm keeps its config.
pub const CONFIG_DIR: &str = "/etc/slurm";
