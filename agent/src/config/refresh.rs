//! Brings the installed config up to date, outside a boot.

use anyhow::Result;
use mill_gce::{Cloud, Deadline};

use super::install::{Installed, Installer};
use crate::host::Host;
use crate::status::report_file;

pub async fn refresh(
    installer: Installer,
    cloud: &Cloud,
    host: &Host,
    deadline: Deadline,
) -> Result<Installed> {
    let vm = cloud.metadata.vm(deadline).await?;
    let installed = installer.install(Some(cloud), &vm, host, deadline).await?;
    note_in_report(host, &installed.revision, Some(&installed.digest));
    Ok(installed)
}

pub fn note_in_report(host: &Host, revision: &str, digest: Option<&str>) {
    let amended = report_file::amend(host, |report| {
        report.revision = Some(revision.into());
        report.digest = digest.map(Into::into);
    });
    if let Err(error) = amended {
        tracing::warn!("cannot note the new revision in the report: {error:#}");
    }
}
