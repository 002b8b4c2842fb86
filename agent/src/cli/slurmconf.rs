use std::process::ExitCode;

use anyhow::Result;
use mill_gce::Deadline;

use super::output::Output;
use super::shared::{CloudTimeout, RootArg, block_on};
use crate::config::install::Installer;
use crate::config::refresh;
use crate::host::sd_notify;
use crate::settings::cloud;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    root: RootArg,
    #[command(flatten)]
    cloud: CloudTimeout,
}

pub fn run(args: Args, output: Output) -> Result<ExitCode> {
    let host = args.root.get();
    let cloud = cloud::locate(&host)?;
    let deadline = Deadline::after(args.cloud.timeout);
    let installed = block_on(refresh::refresh(Installer::take(&host)?, &cloud, &host, deadline))??;
    sd_notify::show_status(&installed.to_string());
    output.report(&installed, || format!("{installed}\n"))?;
    Ok(ExitCode::SUCCESS)
}
