//! The Slurm that is installed here: its version, and what its own parser says.

use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use crate::model::text::one_line;

/// Slurm reads a config in milliseconds, but waits a minute for an Include that is missing.
const TIME_LIMIT: Duration = Duration::from_secs(5);

pub enum Opinion {
    Parses,
    /// With Slurm's own words.
    Refuses(String),
    /// Slurm isn't installed, or didn't answer in time.
    None,
}

/// Such as `24.11.5`.
pub fn version() -> Option<String> {
    let program = ["slurmd", "slurmctld", "scontrol"].into_iter().find_map(find)?;
    let (status, text) = run(Command::new(program).arg("-V")).ok()??;
    let number =
        text.split_whitespace().find(|word| word.starts_with(|c: char| c.is_ascii_digit()));
    number.filter(|_| status.success()).map(String::from)
}

/// Has Slurm read `slurm_conf`. Expanding a host list loads the config, and contacts nobody.
pub fn parse(slurm_conf: &Path) -> Opinion {
    let (Some(scontrol), Ok(slurm_conf)) = (find("scontrol"), fs::canonicalize(slurm_conf)) else {
        return Opinion::None;
    };
    let mut command = Command::new(scontrol);
    match run(command.args(["show", "hostnames", "n1"]).env("SLURM_CONF", slurm_conf)) {
        Ok(Some((status, _))) if status.success() => Opinion::Parses,
        Ok(Some((status, text))) => {
            // Slurm quotes the text that it can't read, which may be a password.
            let lines = text.lines().map(|line| line.split(": \"").next().unwrap_or(line));
            let words = one_line(&lines.take(3).collect::<Vec<_>>().join("; "), 300);
            Opinion::Refuses(if words.is_empty() { format!("scontrol: {status}") } else { words })
        }
        Ok(None) | Err(_) => Opinion::None,
    }
}

fn find(program: &str) -> Option<PathBuf> {
    let path = env::var_os("PATH")?;
    env::split_paths(&path).map(|dir| dir.join(program)).find(|file| file.is_file())
}

/// The exit status and all output, or `None` after the time limit.
fn run(command: &mut Command) -> io::Result<Option<(ExitStatus, String)>> {
    // A file can't fill up and block the child, as a pipe would.
    let mut output = tempfile::tempfile()?;
    command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output.try_clone()?);
    let (mut child, start) = (command.spawn()?, Instant::now());
    let status = loop {
        if let Some(status) = child.try_wait()? {
            break status;
        }
        if start.elapsed() > TIME_LIMIT {
            child.kill()?;
            child.wait()?;
            return Ok(None);
        }
        thread::sleep(Duration::from_millis(2));
    };
    let mut bytes = Vec::new();
    output.rewind()?;
    output.take(4096).read_to_end(&mut bytes)?;
    Ok(Some((status, String::from_utf8_lossy(&bytes).into_owned())))
}
