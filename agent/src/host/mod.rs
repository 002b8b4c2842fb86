//! All that touches the machine.

pub mod slurm_install;
