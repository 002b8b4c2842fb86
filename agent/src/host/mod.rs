//! All that touches the machine.

pub mod accounts;
pub mod automount;
pub mod command;
pub mod disk;
pub mod hostname;
pub mod input;
pub mod kernel;
pub mod lock;
pub mod logging;
pub mod network;
pub mod nfs;
pub mod outlook_file;
pub mod report_file;
pub mod reservation;
mod root;
pub mod scontrol;
pub mod slurm_install;
pub mod startup;
pub mod supervisor;
pub mod swap;
pub mod systemd;

pub use root::{Change, Root};

/// What lasts until the next boot.
pub const RUN_FOLDER: &str = "/run/mill-agent";
