//! The report of a boot in progress, kept where people look: the file, the log, systemd's status
//! line and the serial console.

use std::cell::Cell;
use std::convert::Infallible;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use jiff::Timestamp;
use mill_core::diagnostic::{Finding, Severity};
use mill_core::failure::Failure;
use mill_core::formats::report::{FORMAT, Phase, Report, Step, StepState, Waiting};
use mill_core::text::rounded;
use tokio::sync::watch;
use tokio::time::sleep;

use crate::host::{Host, kernel, sd_notify};
use crate::status::report_file;

/// Changes within this time are written together.
const SAVE_DELAY: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

pub struct Progress {
    host: Host,
    report: watch::Sender<Report>,
    /// Once the outcome is saved, `slurmconf`, `signal` and `watch` also edit status.json, so
    /// later saves must merge.
    has_saved_outcome: Cell<bool>,
}

/// What a step made, and a few words for the report on what it did.
pub struct Done<T = ()> {
    pub value: T,
    pub detail: String,
}

/// For a step that makes nothing.
pub fn done(detail: impl Into<String>) -> Result<Done> {
    Ok(Done { value: (), detail: detail.into() })
}

/// One look at something that the boot waits for.
pub enum Check<T> {
    Ready(T),
    /// Why not, and if possible what to do about it.
    Pending(String),
}

impl Progress {
    pub fn begin(host: &Host) -> Self {
        let report = Report {
            format: FORMAT,
            agent_version: env!("CARGO_PKG_VERSION").into(),
            boot_id: kernel::boot_id(),
            process: kernel::this_process(),
            started: Timestamp::now(),
            updated: Timestamp::now(),
            ..Report::default()
        };
        Self {
            host: host.clone(),
            report: watch::Sender::new(report),
            has_saved_outcome: Cell::new(false),
        }
    }

    pub fn update(&self, change: impl FnOnce(&mut Report)) {
        self.report.send_modify(|report| {
            change(report);
            report.updated = Timestamp::now();
        });
    }

    pub fn report(&self) -> watch::Ref<'_, Report> {
        self.report.borrow()
    }

    pub fn subscribe(&self) -> watch::Receiver<Report> {
        self.report.subscribe()
    }

    pub fn add_findings(&self, findings: impl IntoIterator<Item = Finding>) {
        for finding in findings {
            let Finding { code, message, .. } = &finding;
            match finding.severity {
                Severity::Note => tracing::info!(%code, "note: {message}"),
                Severity::Warning => tracing::warn!(%code, "{message}"),
                Severity::Error => tracing::error!(%code, "{message}"),
            }
            self.update(|report| report.add_findings([finding]));
        }
    }

    /// Runs `work` as a named, timed step.
    pub async fn step<T>(
        &self,
        name: &str,
        work: impl Future<Output = Result<Done<T>>>,
    ) -> Result<T> {
        let (index, started) = (self.open_step(name), Instant::now());
        let outcome = Box::pin(work).await;
        self.close_step(index, started, outcome.as_ref().map(|done| done.detail.as_str()));
        outcome.map(|done| done.value)
    }

    fn open_step(&self, name: &str) -> usize {
        let step = Step {
            name: name.into(),
            state: StepState::Running,
            duration_ms: 0.0,
            detail: String::new(),
        };
        let index = self.report().steps.len();
        self.update(|report| report.steps.push(step));
        index
    }

    fn close_step(&self, index: usize, started: Instant, outcome: Result<&str, &anyhow::Error>) {
        let took = started.elapsed();
        self.update(|report| {
            let Some(step) = report.steps.get_mut(index) else { return };
            step.duration_ms = took.as_micros() as f64 / 1e3;
            (step.state, step.detail) = match outcome {
                Ok(detail) => (StepState::Done, detail.into()),
                Err(error) => (StepState::Failed, format!("{error:#}")),
            };
            let Step { name, duration_ms, .. } = step;
            let detail = outcome.unwrap_or("failed");
            tracing::info!(step = name, duration_ms, "{name}: {detail} ({})", rounded(took));
        });
    }

    /// Looks until `what` is found. The node is `waiting` meanwhile, and fails at `deadline`.
    pub async fn wait_for<T>(
        &self,
        what: &str,
        deadline: Instant,
        mut look: impl AsyncFnMut() -> Result<Check<T>>,
    ) -> Result<T> {
        let started = Instant::now();
        let found = loop {
            let cause = match look().await? {
                Check::Ready(found) => break found,
                Check::Pending(cause) => cause,
            };
            let left = deadline.saturating_duration_since(Instant::now());
            if left.is_zero() {
                let waited = rounded(started.elapsed());
                bail!(Failure::Unreachable(format!(
                    "gave up waiting for {what} after {waited}: {cause}"
                )));
            }
            self.show_waiting(what, cause, started.elapsed(), left);
            // Eager at first, then gentle on a controller that many nodes are waiting for.
            let pause = (started.elapsed() / 4).clamp(Duration::from_millis(50), LONGEST_PAUSE);
            sleep(pause.min(left)).await;
        };
        self.update(|report| (report.phase, report.waiting) = (Phase::Starting, None));
        Ok(found)
    }

    fn show_waiting(&self, what: &str, cause: String, waited: Duration, left: Duration) {
        if self.report().waiting.as_ref().is_some_and(|old| old.what == what && old.cause == cause)
        {
            return;
        }
        let now = Timestamp::now();
        let since = now.checked_sub(waited).unwrap_or(now);
        let until = now.checked_add(left).unwrap_or(now);
        let waiting = Waiting { what: what.into(), cause, since, until };
        self.update(|report| (report.phase, report.waiting) = (Phase::Waiting, Some(waiting)));
        tracing::info!(phase = "waiting", "{}", self.report().headline());
        self.to_console();
    }

    /// Records how the bring-up ended, and passes that on.
    pub fn settle(&self, outcome: Result<()>) -> Result<()> {
        self.update(|report| {
            report.waiting = None;
            report.reason = outcome.as_ref().err().map(|error| format!("{error:#}"));
            report.phase = if outcome.is_ok() { Phase::Ready } else { Phase::Failed };
        });
        self.to_console();
        if outcome.is_ok() && sd_notify::is_present() {
            // Units ordered after the boot may read the report at once.
            self.save();
            sd_notify::announce_ready();
        }
        outcome
    }

    fn to_console(&self) {
        self.host.to_console(&self.report().headline());
    }

    pub fn save(&self) {
        let report = self.report();
        sd_notify::show_status(&report.headline());
        let saved = if self.has_saved_outcome.replace(report.phase.is_settled()) {
            let add_signals = |saved: &mut Report| {
                saved.signals = report.signals;
                saved.updated = saved.updated.max(report.updated);
                saved.add_findings(report.findings.clone());
            };
            report_file::amend(&self.host, add_signals).map(drop)
        } else {
            report_file::save(&self.host, &report)
        };
        if let Err(error) = saved {
            tracing::warn!("cannot save the report: {error:#}");
        }
    }

    pub async fn keep_saved(&self) -> Infallible {
        let mut changes = self.subscribe();
        loop {
            sleep(SAVE_DELAY).await;
            changes.mark_unchanged();
            self.save();
            // The sender is `self`, so this can't fail.
            let _ = changes.changed().await;
        }
    }
}
