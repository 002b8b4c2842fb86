//! The Slurm config on this machine: reading, installing and rolling back.

pub mod fallback;
pub mod fetch;
pub mod folder;
pub mod install;
pub mod job_guard;
mod local_secrets;
pub mod refusal;
pub mod rollback;
pub mod slurm_config;
pub mod unpack;
pub mod vet;
