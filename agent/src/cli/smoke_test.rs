use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use mill_core::cluster::settings::parse;
use mill_core::text::rounded;
use serde_json::json;

use super::output::Output;
use super::shared::block_on;
use super::view;
use crate::power::smoke::{self, ClassReport};

#[derive(clap::Args)]
pub struct Args {
    /// Try only this class; may be repeated
    #[arg(long = "class", value_name = "CLASS")]
    classes: Vec<String>,
    /// How long a class may take to finish its job
    #[arg(long, value_name = "T", default_value = "15m", value_parser = parse::duration)]
    timeout: Duration,
}

pub fn run(args: Args, output: Output) -> Result<ExitCode> {
    let rows = block_on(smoke::run(&args.classes, args.timeout))??;
    let head = ["CLASS", "READY IN", "VERDICT", "FIX"].map(String::from);
    output.report(&json!({"classes": rows}), || {
        view::table("", [head].into_iter().chain(rows.iter().map(cells)))
    })?;
    Ok(ExitCode::from(u8::from(!rows.iter().all(ClassReport::is_fine))))
}

fn cells(row: &ClassReport) -> [String; 4] {
    let ready =
        row.ready_after_s.map_or("-".into(), |seconds| rounded(Duration::from_secs_f64(seconds)));
    [row.class.clone(), ready, row.verdict.words().into(), row.fix.clone().unwrap_or_default()]
}
