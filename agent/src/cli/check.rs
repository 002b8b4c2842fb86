//! `check`: what Slurm will make of this node, and the fix.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use mill_core::diagnostic::render;
use mill_core::formats::verdict::Suggestion;
use mill_core::slurm::{Assessment, Version};

use super::output::Output;
use crate::config::slurm_config;
use crate::host::Host;
use crate::probe::predict;

#[derive(clap::Args)]
pub struct Args {
    /// The config to read; gres.conf and cgroup.conf are looked for beside it
    #[arg(long, value_name = "FILE", default_value = crate::host::paths::SLURM_CONF)]
    slurm_conf: PathBuf,
    /// The host name to look up, as slurmd looks up its own [default: this machine's]
    #[arg(long, value_name = "NAME")]
    node: Option<String>,
    /// The output of `probe --json` or of `slurmd -C` [default: probe this machine]
    #[arg(long, value_name = "FILE")]
    hardware: Option<PathBuf>,
    /// Whose rules to apply [default: the installed Slurm's, else the image's]
    #[arg(long, value_name = "X.Y")]
    slurm_version: Option<Version>,
}

pub fn run(args: Args, output: Output) -> Result<ExitCode> {
    let version = slurm_config::target_version(args.slurm_version);
    let config = slurm_config::load(&args.slurm_conf, version)?;
    let host_name =
        args.node.map_or_else(|| Host::system().name().context("cannot read the host name"), Ok)?;
    let assessment = predict::measure(args.hardware.as_deref())?.assess(&config, &host_name);
    output.report(&assessment.verdict, || text(&assessment, config.version()))?;
    Ok(if assessment.verdict.fit { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn text(Assessment { verdict, diagnostics }: &Assessment, version: Version) -> String {
    let mut text = format!("{}\n(by the rules of Slurm {version})\n\n", verdict.headline());
    text += &render::render(diagnostics);
    let Suggestion { slurm_conf, gres_conf, .. } = &verdict.suggestion;
    if let Some(line) = slurm_conf {
        text +=
            &format!("In {}, on the controller too, use:\n  {line}\n", verdict.suggestion.file());
    }
    if let Some(lines) = gres_conf {
        let lines = lines.replace('\n', "\n  ");
        text += &format!("In gres.conf, in place of all lines for these nodes, use:\n  {lines}\n");
    }
    text.trim_end().to_owned() + "\n"
}
