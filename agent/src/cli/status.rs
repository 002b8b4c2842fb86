use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use mill_core::cluster::settings::parse;
use mill_core::formats::report::Phase;

use super::output::Output;
use super::shared::RootArg;
use super::view;
use crate::status;

#[derive(clap::Args)]
pub struct Args {
    /// Wait until the boot has succeeded or failed
    #[arg(long)]
    wait: bool,
    /// How long --wait may take
    #[arg(long, value_name = "T", default_value = "15m", value_parser = parse::duration)]
    timeout: Duration,
    #[command(flatten)]
    root: RootArg,
}

pub fn run(args: Args, output: Output) -> Result<ExitCode> {
    let host = args.root.get();
    let report = if args.wait {
        status::wait(&host, args.timeout, |headline| tracing::info!("{headline}"))?
    } else {
        status::require(&host)?
    };
    output.report(&report, || view::status(&report))?;
    let is_bad = report.phase == Phase::Failed || (args.wait && report.phase != Phase::Ready);
    Ok(if is_bad { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
