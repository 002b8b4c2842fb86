//! `mill demo`: what `up` would do with a sample file in an empty project. It calls nobody.

use std::collections::BTreeMap;
use std::process::ExitCode;

use anyhow::{Context as _, Result};
use mill_core::bundle::Entry;
use mill_core::text::decode;
use serde_json::json;

use super::Context;
use crate::cluster_file::{self, SAMPLE};
use crate::layout::Layout;
use crate::plan;
use crate::survey::{APIS, Survey};

#[derive(clap::Args)]
pub struct Args {}

pub async fn run(_: Args, context: &Context) -> Result<ExitCode> {
    let name = "hpc.cluster.yaml";
    let cluster = cluster_file::check(name, SAMPLE, None).cluster.context("the sample is bad")?;
    let layout = Layout::of(&cluster);
    let survey = Survey {
        disabled_apis: APIS.iter().map(|api| format!("{api}.googleapis.com")).collect(),
        ..Survey::default()
    };
    let mut plan = plan::up(&cluster, &layout, &survey, false)?;
    // They are about a project that doesn't exist.
    plan.findings.clear();

    let files = cluster.slurm.0.iter().filter_map(|(path, entry)| match entry {
        Entry::File { contents, .. } => Some((path.display().to_string(), decode(contents))),
        _ => None,
    });
    let files: BTreeMap<_, _> = files.collect();
    context.output.report(
        &json!({"file": SAMPLE, "changes": plan.steps, "slurm": files}),
        || {
            let slurm: String =
                files.iter().map(|(path, text)| format!("== {path}\n{text}\n")).collect();
            format!(
                "This is a sample, and nothing is sent to Google.\n\n== {name}\n{SAMPLE}\n\
             From that, mill writes Slurm's config:\n\n{slurm}\
             In an empty project, `mill up` would then do this:\n\n{}\n\
             To begin your own: mill init\n",
                plan.text()
            )
        },
    )?;
    Ok(ExitCode::SUCCESS)
}
