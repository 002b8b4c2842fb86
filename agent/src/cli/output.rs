//! Standard output: text for people, or one JSON document.

use std::io::{self, Write};

use anyhow::{Context, Result};
use mill_core::text::printable;
use serde::Serialize;

#[derive(Clone, Copy, Debug, Default, clap::Args)]
pub struct Output {
    /// Print one JSON document instead of text
    #[arg(long, global = true, display_order = 100)]
    pub json: bool,
}

impl Output {
    /// Prints `document` under `--json`, else what `text` gives.
    pub fn report(self, document: &impl Serialize, text: impl FnOnce() -> String) -> Result<()> {
        if self.json {
            write_raw((serde_json::to_string_pretty(document)? + "\n").as_bytes())
        } else {
            write_raw(printable(&text()).as_bytes())
        }
    }
}

pub fn write_raw(bytes: &[u8]) -> Result<()> {
    let mut stdout = io::stdout().lock();
    allowing_closed_pipe(stdout.write_all(bytes).and_then(|()| stdout.flush()))
}

/// A reader that has seen enough, such as `head`, is no failure.
pub fn allowing_closed_pipe(written: io::Result<()>) -> Result<()> {
    match written {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other.context("cannot write to standard output"),
    }
}

/// For text that is no log line. There is nowhere left to report that stderr is full or closed.
pub fn write_stderr(text: &str) {
    let _ = io::stderr().write_all(printable(text).as_bytes());
}
