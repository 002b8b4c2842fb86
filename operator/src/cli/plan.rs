//! `mill plan`

use std::process::ExitCode;

use anyhow::Result;
use mill_core::diagnostic::{Code, Finding};

use super::Context;
use crate::apply::Session;
use crate::plan;

const HAS_CHANGES: u8 = 3;

#[derive(clap::Args)]
pub struct Args {
    /// Show what `up --adopt` would do
    #[arg(long)]
    adopt: bool,
}

pub async fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let cluster = context.cluster()?;
    let mut session = Session::open(&cluster)?;
    let survey = session.survey().await?;
    let mut plan = session.vet(plan::up(&cluster, &session.layout, &survey, args.adopt)?).await?;
    if let Some(lease) = survey.record.and_then(|record| record.lease).filter(|l| l.is_held()) {
        let message = format!("{} is busy: {}", cluster.name, lease.text());
        plan.findings.push(Finding::warning(Code::ClusterBusy, message));
    }
    context.output.report(&plan, || plan.text())?;
    Ok(match plan.steps.is_empty() && plan.build.is_empty() {
        _ if plan.is_refused() => ExitCode::FAILURE,
        true => ExitCode::SUCCESS,
        false => ExitCode::from(HAS_CHANGES),
    })
}
