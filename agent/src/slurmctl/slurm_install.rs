//! The Slurm that is installed here: its version, and what its own parser says.

use std::fs;
use std::path::Path;
use std::sync::OnceLock;
use std::time::Duration;

use mill_core::slurm::Version;
use mill_core::text::one_line;

use crate::host::Host;

/// Slurm reads a config in milliseconds, but waits a minute for an Include that is missing.
const TIME_LIMIT: Duration = Duration::from_secs(5);

pub enum ParseResult {
    Parses,
    /// With Slurm's own words.
    Refuses(String),
    /// Slurm isn't installed, didn't answer in time, or may not be run under `--root`.
    None,
}

/// Slurm is asked once in a process.
pub fn version(host: &Host) -> Option<Version> {
    static VERSION: OnceLock<Option<Version>> = OnceLock::new();
    // The daemons come first, since scontrol may want a config before it answers.
    let programs = [host.command("slurmd")?, host.command("slurmctld")?, host.command("scontrol")?];
    *VERSION.get_or_init(|| {
        programs.into_iter().find_map(|program| {
            let finished = program.args(["-V"]).finish_blocking(TIME_LIMIT).ok()?;
            finished.stdout.split_whitespace().find_map(|word| word.parse().ok())
        })
    })
}

/// Has Slurm read `slurm_conf`. Expanding a host list loads the config, and contacts nobody.
pub fn parse(host: &Host, slurm_conf: &Path) -> ParseResult {
    let (Some(scontrol), Ok(slurm_conf)) = (host.command("scontrol"), fs::canonicalize(slurm_conf))
    else {
        return ParseResult::None;
    };
    let scontrol = scontrol.args(["show", "hostnames", "n1"]).env("SLURM_CONF", slurm_conf);
    match scontrol.finish_blocking(TIME_LIMIT) {
        Ok(finished) if finished.status.success() => ParseResult::Parses,
        Ok(finished) => {
            // Slurm quotes the text that it can't read, which may be a password.
            let lines =
                finished.stderr.lines().map(|line| line.split(": \"").next().unwrap_or(line));
            let words = one_line(&lines.take(3).collect::<Vec<_>>().join("; "), 300);
            let silent = || format!("scontrol: {}", finished.status);
            ParseResult::Refuses(if words.is_empty() { silent() } else { words })
        }
        Err(_) => ParseResult::None,
    }
}
