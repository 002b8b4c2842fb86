//! Standard output: text for people, or one JSON document.

use std::io::{self, Write};

use anyhow::{Context, Result};
use mill_core::text::printable;
use serde::Serialize;

/// Rises only when a field of a document changes its meaning or goes.
const FORMAT: u32 = 1;

#[derive(Clone, Copy, Debug, Default, clap::Args)]
pub struct Output {
    /// Print one JSON document instead of text
    #[arg(long, global = true, display_order = 100)]
    pub json: bool,
}

#[derive(Serialize)]
struct Versioned<'a, T> {
    format: u32,
    #[serde(flatten)]
    fields: &'a T,
}

impl Output {
    pub fn is_json(self) -> bool {
        self.json
    }

    /// Prints `document`, which must be a map or a struct, under `--json`; else what `text` gives.
    pub fn report(self, document: &impl Serialize, text: impl FnOnce() -> String) -> Result<()> {
        let text = match self.is_json() {
            true => {
                serde_json::to_string_pretty(&Versioned { format: FORMAT, fields: document })?
                    + "\n"
            }
            false => printable(&text()),
        };
        let mut stdout = io::stdout().lock();
        allowing_closed_pipe(stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()))
    }
}

/// A reader that has seen enough, such as `head`, is no failure.
pub fn allowing_closed_pipe(written: io::Result<()>) -> Result<()> {
    match written {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other.context("cannot write to standard output"),
    }
}

/// There is nowhere left to report that stderr is full or closed.
pub fn write_stderr(text: &str) {
    let _ = io::stderr().write_all(printable(text).as_bytes());
}

/// `1 error`, `2 errors` or `no errors`.
pub fn counted(count: usize, noun: &str) -> String {
    match count {
        0 => format!("no {noun}s"),
        1 => format!("1 {noun}"),
        _ => format!("{count} {noun}s"),
    }
}
