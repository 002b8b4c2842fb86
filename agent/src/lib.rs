//! The node agent for Slurm clusters on Google Compute Engine.
//!
//! The interface is the command line. Imports point down the list of layers in
//! `docs/architecture.md`.

mod cli;
mod host;
mod model;
mod slurm;
mod steps;

pub use cli::run;
