//! What workflows share.

pub mod busy_nodes;
pub mod cloud;
pub mod elastic;
pub mod install;
pub mod judge;
pub mod lint;
pub mod refresh;
pub mod rollback;
pub mod settings;
pub mod signal;
pub mod slurm_config;
pub mod software_environment;
pub mod status;
pub mod unpack;
pub mod vet;
