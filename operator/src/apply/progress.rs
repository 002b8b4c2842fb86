//! Progress on standard error: a line for each thing done, and on a terminal what is under way.

use std::time::{Duration, Instant};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use mill_core::text::{one_line, rounded};

use crate::output::write_stderr;

pub struct Progress(ProgressBar);

impl Progress {
    pub fn new() -> Self {
        let style = ProgressStyle::with_template("{spinner} {elapsed:>4} {wide_msg}");
        let bar = ProgressBar::new_spinner()
            .with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()))
            .with_finish(ProgressFinish::AndClear);
        bar.enable_steady_tick(Duration::from_millis(150));
        Self(bar)
    }

    pub fn show(&self, doing: String) {
        self.0.set_message(one_line(&doing, 400));
    }

    pub fn line(&self, text: &str) {
        self.0.suspend(|| write_stderr(&format!("{text}\n")));
    }

    pub fn done(&self, what: &str, took: Duration) {
        self.line(&format!("done    {what} ({})", rounded(took)));
    }
}

pub async fn during<T>(what: &str, work: impl Future<Output = Result<T>>) -> Result<T> {
    let (progress, started) = (Progress::new(), Instant::now());
    progress.show(what.into());
    work.await.inspect(|_| progress.done(what, started.elapsed()))
}
