use std::process::ExitCode;

use anyhow::Result;
use mill_core::text::is_name;
use serde_json::json;

use super::output::Output;
use super::shared::{CloudTimeout, RootArg, block_on};
use crate::readiness::manual;
use crate::settings::cloud;

#[derive(clap::Args)]
pub struct Args {
    /// slurmd, slurmctld, nfsd, slurmconf, or a name of your own
    #[arg(value_parser = service_name)]
    service: String,
    /// Publish a failure, with this reason
    #[arg(long, value_name = "WHY", allow_hyphen_values = true)]
    failed: Option<String>,
    #[command(flatten)]
    root: RootArg,
    #[command(flatten)]
    cloud: CloudTimeout,
}

fn service_name(text: &str) -> Result<String, &'static str> {
    is_name(text, "_-", 100).then(|| text.into()).ok_or("use up to 100 letters, digits, _ and -")
}

pub fn run(args: Args, output: Output) -> Result<ExitCode> {
    let (host, service, failure) = (args.root.get(), &args.service, args.failed.as_deref());
    let cloud = cloud::locate(&host)?;
    let signals = block_on(manual::send(&cloud, &host, service, failure, args.cloud.timeout))??;
    let phase = if failure.is_some() { "failed" } else { "ready" };
    output.report(&json!({"service": service, "phase": phase, "signals": signals}), || {
        format!("{service} {phase}: {}\n", super::view::signals(signals))
    })?;
    Ok(ExitCode::SUCCESS)
}
