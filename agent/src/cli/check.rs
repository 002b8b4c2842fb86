//! `check`: what Slurm will make of this node, and the fix.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;

use super::output::Output;
use super::remarks;
use crate::model::verdict::Suggestion;
use crate::slurm::{Assessment, Lookups, Version};
use crate::steps::judge;
use crate::{hardware, host};

#[derive(clap::Args)]
pub struct Args {
    /// The config to read; gres.conf and cgroup.conf are looked for beside it
    #[arg(long, value_name = "FILE", default_value = "/etc/slurm/slurm.conf")]
    slurm_conf: PathBuf,
    /// The host name to look up, as slurmd looks up its own [default: this machine's]
    #[arg(long, value_name = "NAME")]
    node: Option<String>,
    /// The output of `probe --json` or of `slurmd -C` [default: probe this machine]
    #[arg(long, value_name = "FILE")]
    hardware: Option<PathBuf>,
    /// Whose rules to apply [default: the installed Slurm's, else the newest]
    #[arg(long, value_name = "X.Y")]
    slurm_version: Option<Version>,
}

pub fn run(args: Args, output: Output) -> Result<ExitCode> {
    let config = judge::load(&args.slurm_conf, judge::target_version(args.slurm_version))?;
    let host_name = args.node.map_or_else(host::hostname::short, Ok)?;
    let (hardware, lookups) = match &args.hardware {
        Some(file) => (judge::read_hardware(file)?, Lookups::NONE),
        None => (hardware::probe(Path::new("/"))?, judge::HERE),
    };
    let assessment = judge::assess(&config, &host_name, &hardware, lookups);
    output.report(&assessment.verdict, || text(&assessment, config.version()))?;
    Ok(if assessment.verdict.fit { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn text(Assessment { verdict, remarks }: &Assessment, version: Version) -> String {
    let mut text = format!("{}\n(by the rules of Slurm {version})\n\n", verdict.headline());
    text += &remarks::render(remarks);
    let Suggestion { slurm_conf, gres_conf } = &verdict.suggestion;
    if let Some(line) = slurm_conf {
        text += &format!("In slurm.conf, on the controller too, use:\n  {line}\n");
    }
    if let Some(lines) = gres_conf {
        let lines = lines.replace('\n', "\n  ");
        text += &format!("In gres.conf, in place of all lines for these nodes, use:\n  {lines}\n");
    }
    text.trim_end().to_owned() + "\n"
}
