use std::process::ExitCode;

use anyhow::Result;

use super::output::Output;
use super::shared::block_on;
use crate::power::{self, recover};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Create the VMs of these nodes; Slurm's ResumeProgram
    Resume(Nodes),
    /// Delete the VMs of these nodes; Slurm's SuspendProgram and ResumeFailProgram
    Suspend(Nodes),
    /// Return lost and failed nodes to idle~, and delete VMs that Slurm has no use for
    Recover {
        /// Say what would be done, and change nothing
        #[arg(long)]
        dry_run: bool,
    },
}

#[derive(clap::Args)]
pub struct Nodes {
    /// A Slurm host list, such as 'hpc-node-std-[1-8]'
    nodes: String,
}

pub fn run(command: Command, output: Output) -> Result<ExitCode> {
    let outcomes = match command {
        Command::Resume(list) => block_on(power::resume(&list.nodes))??,
        Command::Suspend(list) => block_on(power::suspend(&list.nodes))??,
        Command::Recover { dry_run } => {
            let pass = block_on(recover::recover(dry_run))??;
            if !dry_run {
                pass.log();
            }
            output.report(&pass, || if dry_run { pass.text() } else { String::new() })?;
            return Ok(ExitCode::from(u8::from(pass.has_failures())));
        }
    };
    outcomes.log();
    output.report(&outcomes, String::new)?;
    Ok(ExitCode::from(u8::from(outcomes.has_failures())))
}
