use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use mill_core::slurm::Version;

use super::output::Output;
use super::shared::{CloudTimeout, RootArg, block_on};
use crate::boot;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    root: RootArg,
    #[command(flatten)]
    cloud: CloudTimeout,
    /// Read a saved recursive metadata document, and contact nothing
    #[arg(long, value_name = "FILE", requires = "root")]
    metadata: Option<PathBuf>,
    /// Judge the output of `probe --json` or `slurmd -C` in place of this machine
    #[arg(long, value_name = "FILE")]
    hardware: Option<PathBuf>,
    /// Judge by this Slurm's rules [default: the installed one, else the image's]
    #[arg(long, value_name = "X.Y")]
    slurm_version: Option<Version>,
}

pub fn run(args: Args, output: Output) -> Result<ExitCode> {
    let options = boot::Options {
        host: args.root.get(),
        timeout: args.cloud.timeout,
        metadata: args.metadata,
        hardware: args.hardware,
        slurm_version: args.slurm_version,
    };
    let (report, outcome) = block_on(boot::run(&options))?;
    outcome?;
    output.report(&report, || super::view::title(&report))?;
    Ok(ExitCode::SUCCESS)
}
