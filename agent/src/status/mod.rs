//! This node's report, as it stands now.

pub mod report_file;
pub mod watch_file;
pub mod watch_state;

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use mill_core::failure::Failure;
use mill_core::formats::report::{Phase, Report};
use mill_core::text::rounded;

use crate::config::install;
use crate::host::{Host, kernel, paths};

const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// The saved report, corrected for what has happened since. `None` before the first boot.
pub fn current(host: &Host) -> Result<Option<Report>> {
    let Some(mut report) = report_file::load(host)? else { return Ok(None) };
    if !report.phase.is_settled() && report.process.is_some_and(|p| !kernel::may_be_running(p)) {
        // It may have finished, and saved, since the first read.
        report = report_file::load(host)?.unwrap_or(report);
        if !report.phase.is_settled() && report.process.is_some_and(|p| !kernel::may_be_running(p))
        {
            report.reason = Some(format!(
                "the agent died while {}; see `journalctl -u mill-agent-boot`",
                report.headline()
            ));
            (report.phase, report.waiting) = (Phase::Failed, None);
        }
    }
    let installed = install::installed_revision(host);
    if installed.is_some() && installed != report.revision {
        (report.revision, report.digest) = (installed, None);
    }
    watch_file::load(host).add_to(&mut report);
    Ok(Some(report))
}

pub fn require(host: &Host) -> Result<Report> {
    current(host)?.with_context(|| no_report(host))
}

/// Waits until the boot is over, telling `on_change` of each new headline.
pub fn wait(host: &Host, limit: Duration, mut on_change: impl FnMut(&str)) -> Result<Report> {
    let (started, mut shown) = (Instant::now(), String::new());
    loop {
        let headline = match current(host)? {
            Some(report) if report.phase.is_settled() => return Ok(report),
            Some(report) => report.headline(),
            None => no_report(host),
        };
        if started.elapsed() >= limit {
            bail!(Failure::Unreachable(format!("timed out after {}: {headline}", rounded(limit))));
        }
        if headline != shown {
            on_change(&headline);
            shown = headline;
        }
        std::thread::sleep(POLL_INTERVAL);
    }
}

fn no_report(host: &Host) -> String {
    let path = host.path(paths::REPORT);
    format!("`mill-agent boot` has not run here: there is no {}", path.display())
}
