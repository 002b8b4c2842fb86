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

/// A reader that has seen enough, such as `head`, is no failure.
pub fn write_raw(bytes: &[u8]) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other.context("cannot write to standard output"),
    }
}
