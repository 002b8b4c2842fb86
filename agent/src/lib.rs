//! The node agent for Slurm clusters on Google Compute Engine.
//!
//! The interface is the command line. Imports point down the list of layers in
//! `docs/architecture.md`.

mod boot;
mod bug_report;
mod bundle;
mod cli;
mod demo;
#[cfg(any(test, feature = "fuzzing"))]
#[doc(hidden)]
pub mod fuzzing;
mod gce;
mod hardware;
mod host;
mod model;
mod power;
mod slurm;
mod smoke;
mod steps;
mod wait;
mod watch;

pub use cli::{command, run};
