//! The Slurm config on this machine: reading, installing and rolling back.

pub mod busy_nodes;
pub mod folder;
pub mod install;
pub mod refresh;
pub mod rollback;
pub mod slurm_config;
pub mod unpack;
pub mod vet;
