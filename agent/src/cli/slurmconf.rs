use std::process::ExitCode;

use anyhow::Result;
use mill_gce::Deadline;

use super::output::Output;
use super::shared::{CloudTimeout, RootArg, block_on};
use crate::config::install::{Installer, Policy};
use crate::host::sd_notify;
use crate::settings::{self, cloud};
use crate::status::{self, report_file};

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
    let installer = Installer::begin(&host)?;
    let installed = block_on(async {
        let vm = cloud.metadata.vm(deadline).await?;
        let booted_as = report_file::load(&host).ok().flatten().and_then(|report| report.role);
        let role = booted_as.unwrap_or_else(|| settings::likely_role(&vm));
        installer.install(Some(&cloud), &vm, Policy { role, expect_version: None }, deadline).await
    })??;
    status::note_installed(&host, &installed.version());
    sd_notify::show_status(&installed.to_string());
    output.report(&installed, || format!("{installed}\n"))?;
    Ok(ExitCode::SUCCESS)
}
