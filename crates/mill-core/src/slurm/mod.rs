//! Slurm's config files and its rules for admitting a node. Nothing here touches the machine.
//!
//! `syntax` turns files into records, and `Config` gives them meaning. `rules` predicts what the
//! daemons do, and `advice` adds what they let pass.

pub(crate) mod advice;
pub(crate) mod assessment;
pub mod change;
mod config;
pub(crate) mod gres;
pub mod hardware_line;
pub mod hostlist;
mod machine;
mod name_set;
pub(crate) mod node;
pub(crate) mod partition;
#[cfg(test)]
mod proptests;
mod release;
mod resume_timeout;
pub(crate) mod rules;
pub(crate) mod shape;
mod start;
mod suggestion;
mod syntax;

pub use assessment::{Assessment, assess};
pub use config::Config;
pub use machine::{Lookups, Machine};
pub use release::Version;
pub use resume_timeout::DEFAULT_RESUME_TIMEOUT;
pub use syntax::Files;

/// Where Debian's Slurm keeps its config.
pub const CONFIG_DIR: &str = "/etc/slurm";
