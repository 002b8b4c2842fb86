use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;

use super::output::Output;
use super::shared::{RootArg, block_on};
use crate::bug_report;

#[derive(clap::Args)]
pub struct Args {
    /// The gzipped tar to create
    file: PathBuf,
    #[command(flatten)]
    root: RootArg,
}

pub fn run(args: Args, output: Output) -> Result<ExitCode> {
    let names = block_on(bug_report::write(&args.root.get(), &args.file))??;
    let file = args.file.display().to_string();
    output.report(&json!({"file": file, "contents": names}), || {
        let listed: String = names.iter().map(|name| format!("  {name}\n")).collect();
        format!("Wrote {file}, with:\n{listed}Keys and passwords are left out; names and addresses are not.\n")
    })?;
    Ok(ExitCode::SUCCESS)
}
