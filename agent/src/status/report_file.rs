//! `status.json`, which any user may read.

use anyhow::{Context, Result};
use mill_core::formats::report::Report;

use crate::host::paths::REPORT;
use crate::host::state_file::StateFile;
use crate::host::{Host, lock};

const FILE: StateFile = StateFile::self_describing(REPORT);

pub fn load(host: &Host) -> Result<Option<Report>> {
    FILE.load(host).context("the file is not a boot report")
}

pub fn save(host: &Host, report: &Report) -> Result<()> {
    let _lock = hold(host)?;
    FILE.save(host, report)
}

/// Changes the saved report, if there is one, without losing what another run writes meanwhile.
pub fn amend(host: &Host, change: impl FnOnce(&mut Report)) -> Result<Option<Report>> {
    if !host.path(REPORT).exists() {
        return Ok(None);
    }
    let _lock = hold(host)?;
    let Some(mut report) = load(host)? else { return Ok(None) };
    change(&mut report);
    FILE.save(host, &report)?;
    Ok(Some(report))
}

fn hold(host: &Host) -> Result<std::fs::File> {
    let file = lock::open(host, "report")?;
    file.lock().context("cannot lock the report")?;
    Ok(file)
}
