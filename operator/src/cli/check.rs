//! `check`: the mistakes in the cluster file.

use std::fmt;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use mill_core::diagnostic::render::render;
use mill_core::diagnostic::{Diagnostic, Finding, Severity};
use mill_core::failure::Failure;
use serde::Serialize;

use super::Context;
use crate::cluster_file;
use crate::output::counted;

#[derive(clap::Args)]
pub struct Args {}

pub async fn run(_: Args, context: &Context) -> Result<ExitCode> {
    let path = cluster_file::find(context.file.as_deref())?;
    let verdict = Verdict::new(&path, &cluster_file::load(&path)?.diagnostics);
    context
        .output
        .report(&verdict, || format!("{}{verdict}: {}\n", verdict.excerpts, verdict.tally()))?;
    Ok(if verdict.ok {
        ExitCode::SUCCESS
    } else {
        Failure::exit_code(&verdict.into_error()).into()
    })
}

/// The findings about one file. It displays as the file's name.
#[derive(Debug, Serialize)]
pub struct Verdict {
    file: String,
    /// Whether no finding is an error.
    pub ok: bool,
    pub findings: Vec<Placed>,
    /// The findings for a terminal, each with its line.
    #[serde(skip)]
    pub excerpts: String,
}

#[derive(Debug, Serialize)]
pub struct Placed {
    #[serde(flatten)]
    finding: Finding,
    /// In characters, from 1.
    column: Option<usize>,
}

impl Verdict {
    pub fn new(file: &Path, diagnostics: &[Diagnostic]) -> Self {
        let placed = |diagnostic: &Diagnostic| {
            let before = diagnostic
                .excerpt
                .as_ref()
                .and_then(|excerpt| excerpt.text.get(..excerpt.mark.start));
            Placed {
                finding: diagnostic.finding.clone(),
                column: before.map(|text| text.chars().count() + 1),
            }
        };
        Self {
            file: file.to_string_lossy().into(),
            ok: !diagnostics.iter().any(|diagnostic| diagnostic.is_error()),
            findings: diagnostics.iter().map(placed).collect(),
            excerpts: render(diagnostics),
        }
    }

    fn tally(&self) -> String {
        let count = |severity: Severity| {
            let found = self.findings.iter().filter(|placed| placed.finding.severity == severity);
            counted(found.count(), &severity.to_string())
        };
        format!("{} and {}", count(Severity::Error), count(Severity::Warning))
    }

    /// The verdict can be had back from the error, by `downcast_ref`.
    pub fn into_error(self) -> anyhow::Error {
        anyhow::Error::new(Failure::BadConfig(self.tally())).context(self)
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.file)
    }
}
