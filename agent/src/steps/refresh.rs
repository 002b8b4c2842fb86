//! Brings the installed config up to date, outside a boot.

use anyhow::Result;

use super::install::{Installed, Ticket};
use crate::gce::{Cloud, Deadline};
use crate::host::{Root, report_file};

pub async fn refresh(cloud: &Cloud, root: &Root, deadline: Deadline) -> Result<Installed> {
    let ticket = Ticket::take(root)?;
    let vm = cloud.metadata.vm(deadline).await?;
    let installed = ticket.install(Some(cloud), &vm, root, deadline).await?;
    let amended = report_file::amend(root, |report| {
        report.revision = Some(installed.revision.clone());
        report.digest = Some(installed.digest.clone());
    });
    if let Err(error) = amended {
        tracing::warn!("cannot note the new revision in the report: {error:#}");
    }
    Ok(installed)
}
