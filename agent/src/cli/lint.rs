//! `config lint`: mistakes in a config that show without a node.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use mill_core::bundle::ConfigFolder;
use mill_core::diagnostic::{Diagnostic, Severity, render};
use mill_core::failure::Failure;
use mill_core::lint::lint;
use mill_core::slurm::Version;
use serde::Serialize;

use super::output::{Output, write_stderr};
use crate::config::slurm_config;

#[derive(clap::Args)]
pub struct Args {
    /// The folder that holds slurm.conf
    dir: PathBuf,
    #[command(flatten)]
    target: Target,
}

#[derive(clap::Args)]
pub struct Target {
    /// The Slurm that the config is for [default: the installed one, else the image's]
    #[arg(long, value_name = "X.Y")]
    slurm_version: Option<Version>,
}

#[derive(Serialize)]
struct Report {
    slurm_version: String,
    /// Whether no finding is an error.
    ok: bool,
    findings: Vec<Diagnostic>,
}

pub fn run(args: Args, output: Output) -> Result<ExitCode> {
    let folder =
        ConfigFolder::read(&args.dir).map_err(|error| Failure::BadConfig(format!("{error:#}")))?;
    let report = Report::of(&folder, &args.target);
    output
        .report(&report, || format!("{}{}\n", render::render(&report.findings), report.tally()))?;
    Ok(report
        .into_result()
        .map_or_else(|error| Failure::exit_code(&error).into(), |()| ExitCode::SUCCESS))
}

/// Lints ahead of `config pack`, whose standard output is the bundle. Fails on any error.
pub fn before_packing(folder: &ConfigFolder, target: &Target) -> Result<()> {
    let report = Report::of(folder, target);
    write_stderr(&render::render(&report.findings));
    report.into_result()
}

impl Report {
    fn of(folder: &ConfigFolder, target: &Target) -> Self {
        let version = slurm_config::target_version(target.slurm_version);
        let findings = lint(&folder.tree, &folder.left_out, version);
        let ok = !findings.iter().any(|diagnostic| diagnostic.is_error());
        Self { slurm_version: version.to_string(), ok, findings }
    }

    fn tally(&self) -> String {
        let count = |severity: Severity| match self
            .findings
            .iter()
            .filter(|f| f.severity == severity)
            .count()
        {
            0 => format!("no {severity}s"),
            1 => format!("1 {severity}"),
            many => format!("{many} {severity}s"),
        };
        let (errors, warnings) = (count(Severity::Error), count(Severity::Warning));
        format!("{errors} and {warnings} for Slurm {}", self.slurm_version)
    }

    fn into_result(self) -> Result<()> {
        let Some(first) = self.findings.iter().find(|diagnostic| diagnostic.is_error()) else {
            return Ok(());
        };
        let message = format!(
            "nothing was packed, since the config has {} (first {}); --slurm-version names another \
             Slurm, and --no-lint packs it as it is",
            self.tally(),
            first.finding
        );
        Err(Failure::BadConfig(message).into())
    }
}
