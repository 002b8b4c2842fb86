//! All that touches the machine.

pub mod accounts;
pub mod automount;
pub mod command;
pub mod disk;
pub mod hostname;
pub mod kernel;
pub mod lock;
pub mod logging;
pub mod network;
pub mod nfs;
mod root;
pub mod sd_notify;
pub mod software_environment;
pub mod startup;
pub mod swap;
pub mod systemd;

pub use root::{Change, Root};

/// What lasts until the next boot.
pub const RUN_FOLDER: &str = "/run/mill-agent";
