use std::process::ExitCode;

use anyhow::Result;

use super::output::Output;
use super::shared::{CloudTimeout, RootArg, block_on};
use crate::gce::Deadline;
use crate::host::supervisor;
use crate::steps::install::Ticket;
use crate::steps::{cloud, refresh};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    root: RootArg,
    #[command(flatten)]
    cloud: CloudTimeout,
}

pub fn run(args: Args, output: Output) -> Result<ExitCode> {
    let root = args.root.get();
    let cloud = cloud::locate(&root)?;
    let deadline = Deadline::after(args.cloud.timeout);
    let installed = block_on(refresh::refresh(Ticket::take(&root)?, &cloud, &root, deadline))??;
    supervisor::show_status(&installed.to_string());
    output.report(&installed, || format!("{installed}\n"))?;
    Ok(ExitCode::SUCCESS)
}
