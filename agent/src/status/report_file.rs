//! `status.json`, which any user may read.

use anyhow::{Context, Result};
use mill_core::formats::report::Report;

use crate::host::{Root, lock};

pub const PATH: &str = "/run/mill-agent/status.json";

pub fn load(root: &Root) -> Result<Option<Report>> {
    let parse = |text: String| serde_json::from_str(&text);
    let report = root.read(PATH)?.map(parse).transpose();
    report.with_context(|| format!("{} is not a boot report", root.path(PATH).display()))
}

pub fn save(root: &Root, report: &Report) -> Result<()> {
    let _lock = hold(root)?;
    write(root, report)
}

/// Changes the saved report, if there is one, without losing what another run writes meanwhile.
pub fn amend(root: &Root, change: impl FnOnce(&mut Report)) -> Result<Option<Report>> {
    if !root.path(PATH).exists() {
        return Ok(None);
    }
    let _lock = hold(root)?;
    let Some(mut report) = load(root)? else { return Ok(None) };
    change(&mut report);
    write(root, &report)?;
    Ok(Some(report))
}

fn hold(root: &Root) -> Result<std::fs::File> {
    let file = lock::open(root, "report")?;
    file.lock().context("cannot lock the report")?;
    Ok(file)
}

fn write(root: &Root, report: &Report) -> Result<()> {
    root.write(PATH, &(serde_json::to_string_pretty(report)? + "\n")).map(drop)
}
