//! `mill status`

use std::process::ExitCode;

use anyhow::Result;

use super::Context;
use crate::google::Google;
use crate::status::Status;

#[derive(clap::Args)]
pub struct Args {}

pub async fn run(_: Args, context: &Context) -> Result<ExitCode> {
    let cluster = context.cluster()?;
    let status = Status::read(&Google::connect()?, &cluster).await?;
    context.output.report(&status, || status.text())?;
    Ok(if status.ready { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
