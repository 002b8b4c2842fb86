//! Slurm's config files and its rules for admitting a node. Nothing here touches the machine.
//!
//! `syntax` turns files into records, and `Config` gives them meaning. `rules` predicts what the
//! daemons do, and `advice` adds what they let pass.

mod advice;
mod assessment;
pub mod change;
pub mod class_spec;
mod config;
pub mod gclass;
mod gres;
pub mod hardware_line;
pub mod hostlist;
pub mod lint;
mod machine;
mod name_set;
mod node;
mod partition;
#[cfg(test)]
mod properties;
mod remark;
mod resume_timeout;
mod rules;
mod shape;
mod start;
mod suggestion;
mod syntax;
mod version;

pub use assessment::{Assessment, assess};
pub use config::Config;
pub use machine::{Lookups, Machine};
pub use remark::Remark;
pub use resume_timeout::DEFAULT_RESUME_TIMEOUT;
pub use syntax::Files;
pub use version::Version;

/// Where Debian's Slurm keeps its config.
pub const CONFIG_DIR: &str = "/etc/slurm";
