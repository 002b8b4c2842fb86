//! The Slurm that is installed here: its version, and what its own parser says.

use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use mill_core::text::one_line;

use crate::host::command::DEFAULT_PATH;

/// Slurm reads a config in milliseconds, but waits a minute for an Include that is missing.
const TIME_LIMIT: Duration = Duration::from_secs(5);

pub enum ParseResult {
    Parses,
    /// With Slurm's own words.
    Refuses(String),
    /// Slurm isn't installed, or didn't answer in time.
    None,
}

/// Such as `24.11.5`.
pub fn version() -> Option<String> {
    let program = ["slurmd", "slurmctld", "scontrol"].into_iter().find_map(find)?;
    // Reading dpkg's database spares each boot a process.
    let is_packaged = ["/usr/bin", "/usr/sbin"].iter().any(|dir| program.starts_with(dir));
    let database = is_packaged.then(|| fs::read_to_string("/var/lib/dpkg/status").ok()).flatten();
    database.as_deref().and_then(packaged_version).map(String::from).or_else(|| {
        let (status, text) = run(Command::new(program).arg("-V")).ok()??;
        let number = text.split_whitespace().find(|word| word.starts_with(char::is_numeric));
        number.filter(|_| status.success()).map(String::from)
    })
}

fn packaged_version(dpkg_status: &str) -> Option<&str> {
    // Debian's packages, then SchedMD's.
    const PACKAGES: &[&str] = &["slurm-client", "slurmctld", "slurmd", "slurm-smd"];
    dpkg_status.match_indices("Package: slurm").find_map(|(start, _)| {
        let stanza = dpkg_status[start..].lines().take_while(|line| !line.is_empty());
        let field = |name| stanza.clone().find_map(|line| line.strip_prefix(name));
        let counts =
            PACKAGES.contains(&field("Package: ")?) && field("Status: ")?.ends_with(" installed");
        field("Version: ").filter(|_| counts)?.rsplit(':').next()?.split('-').next()
    })
}

/// Has Slurm read `slurm_conf`. Expanding a host list loads the config, and contacts nobody.
pub fn parse(slurm_conf: &Path) -> ParseResult {
    let (Some(scontrol), Ok(slurm_conf)) = (find("scontrol"), fs::canonicalize(slurm_conf)) else {
        return ParseResult::None;
    };
    let mut command = Command::new(scontrol);
    match run(command.args(["show", "hostnames", "n1"]).env("SLURM_CONF", slurm_conf)) {
        Ok(Some((status, _))) if status.success() => ParseResult::Parses,
        Ok(Some((status, text))) => {
            // Slurm quotes the text that it can't read, which may be a password.
            let lines = text.lines().map(|line| line.split(": \"").next().unwrap_or(line));
            let words = one_line(&lines.take(3).collect::<Vec<_>>().join("; "), 300);
            ParseResult::Refuses(if words.is_empty() {
                format!("scontrol: {status}")
            } else {
                words
            })
        }
        Ok(None) | Err(_) => ParseResult::None,
    }
}

fn find(program: &str) -> Option<PathBuf> {
    let path = env::var_os("PATH").filter(|path| !path.is_empty()).unwrap_or(DEFAULT_PATH.into());
    env::split_paths(&path).map(|dir| dir.join(program)).find(|file| file.is_file())
}

/// The exit status and all output, or `None` after the time limit.
fn run(command: &mut Command) -> io::Result<Option<(ExitStatus, String)>> {
    // A file can't fill up and block the child, as a pipe would.
    let mut output = tempfile::tempfile()?;
    command.env_remove("NOTIFY_SOCKET");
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
    Ok(Some((status, mill_core::text::decode(&bytes).into_owned())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_removed_package_gives_no_version() {
        let removed =
            "Package: slurmctld\nStatus: deinstall ok config-files\nVersion: 22.05.8-4\n\n";
        let unrelated = "Package: slurm\nStatus: install ok installed\nVersion: 0.4.3-2\n\n";
        let installed =
            "Package: slurmd\nStatus: install ok installed\nVersion: 24.11.5-4+deb13u1\n";
        assert_eq!(packaged_version(&[removed, unrelated].concat()), None);
        assert_eq!(packaged_version(&[removed, unrelated, installed].concat()), Some("24.11.5"));
    }
}
