//! Keeps a config that Slurm can't read from replacing one that it can.

use std::fs;
use std::path::Path;

use anyhow::Result;
use mill_core::diagnostic::{Code, Diagnostic};
use mill_core::failure::Failure;
use mill_core::slurm::{CONFIG_DIR, Config, Version};

use super::slurm_config;
use crate::host::Host;
use crate::slurmctl::slurm_install::{self, ParseResult};

/// Fails with [`Failure::BadConfig`] if the folder `staged` must not take the place of `installed`.
/// An installed Slurm decides whether slurm.conf parses.
pub fn reject_if_worse(host: &Host, staged: &Path, installed: &Path) -> Result<()> {
    if !installed.join("slurm.conf").exists() {
        return Ok(());
    }
    // Where no Slurm tells, the installed config may: one that works only on 22.05 is for 22.05.
    let versions = match slurm_install::version(host) {
        Some(version) => vec![version],
        None => vec![Version::DEFAULT, Version::V22_05],
    };
    for version in versions {
        let Some((breakage, cause)) = first_error(host, staged, version) else { break };
        // Nothing is lost in replacing a config that is as broken.
        if first_error(host, installed, version).is_none_or(|(known, _)| known < breakage) {
            let message =
                format!("Slurm would refuse the new config, so the current one stays: {cause}");
            return Err(Failure::BadConfig(message).into());
        }
    }
    Ok(())
}

/// Fails with [`Failure::BadConfig`] if no Slurm command can read the config in `dir`.
pub fn require_readable(host: &Host, dir: &Path, config: &Config) -> Result<()> {
    match parse_error(host, dir, config) {
        Some((_, cause)) => {
            Err(Failure::BadConfig(format!("Slurm can't read the config: {cause}")).into())
        }
        None => Ok(()),
    }
}

#[derive(PartialEq, PartialOrd)]
enum Breakage {
    WontStart,
    WontParse,
}

/// The first reason why Slurm wouldn't run on the config in `dir`.
fn first_error(host: &Host, dir: &Path, version: Version) -> Option<(Breakage, String)> {
    let config = match slurm_config::load(&dir.join("slurm.conf"), version) {
        Ok(config) => config,
        Err(error) => return Some((Breakage::WontParse, format!("{error:#}"))),
    };
    // Slurm's parser doesn't see what only the daemons check, such as gres.conf.
    parse_error(host, dir, &config).or_else(|| first(config.daemon_problems(), Breakage::WontStart))
}

fn first(problems: &[Diagnostic], breakage: Breakage) -> Option<(Breakage, String)> {
    let first = problems.iter().find(|problem| problem.is_error())?;
    let breakage = if first.code == Code::MissingKey { Breakage::WontStart } else { breakage };
    Some((breakage, first.to_string().trim_start_matches("error: ").to_owned()))
}

/// An installed Slurm decides, and our parser names the line.
fn parse_error(host: &Host, dir: &Path, config: &Config) -> Option<(Breakage, String)> {
    let predicted = first(config.parser_problems(), Breakage::WontParse);
    // A loop keeps Slurm's parser busy for many seconds, and then crashes it.
    let loops = config.parser_problems().iter().any(|problem| problem.code == Code::IncludeLoop);
    match (!loops).then(|| ask(host, dir, config)) {
        Some(ParseResult::Parses) => None,
        Some(ParseResult::Refuses(words)) => predicted.or(Some((Breakage::WontParse, words))),
        Some(ParseResult::None) | None => predicted,
    }
}

fn ask(host: &Host, dir: &Path, config: &Config) -> ParseResult {
    let prefix = format!("{CONFIG_DIR}/");
    let is_absolute_include = |line: &str| {
        let mut words = line.split_ascii_whitespace();
        words.next().is_some_and(|word| word.eq_ignore_ascii_case("include"))
            && words.next().is_some_and(|path| path.starts_with(&prefix))
    };
    if !config.sources().any(|(_, text)| text.lines().any(is_absolute_include)) {
        return slurm_install::parse(host, &dir.join("slurm.conf"));
    }
    // Such an Include would lead Slurm to the installed files, so it reads a copy that doesn't.
    let through_a_copy = || -> std::io::Result<ParseResult> {
        let copy = tempfile::tempdir()?;
        let here = format!("{}/", copy.path().display());
        for (name, text) in config.sources() {
            if Path::new(name).is_absolute() || name.split('/').any(|part| part == "..") {
                return Ok(ParseResult::None);
            }
            let redirect = |line: &str| match is_absolute_include(line) {
                true => line.replacen(&prefix, &here, 1),
                false => line.to_owned(),
            };
            let path = copy.path().join(name);
            fs::create_dir_all(path.parent().unwrap_or(copy.path()))?;
            fs::write(path, text.split_inclusive('\n').map(redirect).collect::<String>())?;
        }
        Ok(slurm_install::parse(host, &copy.path().join("slurm.conf")))
    };
    through_a_copy().unwrap_or(ParseResult::None)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Why `new` may not replace `old`, each after a header that Slurm needs.
    fn refusal(old: Option<&str>, new: &str) -> Option<String> {
        let [installed, staged] = [old, Some(new)].map(|lines| {
            let dir = tempfile::tempdir().unwrap();
            if let Some(lines) = lines {
                let text = format!("ClusterName=c\nSlurmctldHost=h\n{lines}\n");
                fs::write(dir.path().join("slurm.conf"), text).unwrap();
            }
            dir
        });
        let error = reject_if_worse(
            &Host::new(Some(staged.path().into())),
            staged.path(),
            installed.path(),
        )
        .err()?;
        assert_eq!(Failure::exit_code(&error), 78);
        Some(error.to_string())
    }

    #[test]
    fn a_working_config_stays() {
        assert!(refusal(Some(""), "NodeName=n RealMemory=16G").unwrap().contains("slurm.conf:3"));
        assert!(refusal(Some(""), "NodeName=n,n").is_some());
        assert!(refusal(Some(""), "SelectType=select/cons_res").is_some());
        assert_eq!(refusal(Some(""), "MaxBatchRequeue=3"), None);
    }

    #[test]
    fn only_a_worse_config_is_refused() {
        assert_eq!(refusal(None, "Typo=1"), None);
        assert_eq!(refusal(Some("Typo=2"), "Typo=1"), None);
        assert!(refusal(Some("NodeName=n,n"), "Typo=1").is_some());
    }

    #[test]
    fn a_config_that_works_only_on_22_05_is_held_to_22_05() {
        let old = "SelectType=select/cons_res\nNodeName=m\nPartitionName=p Nodes=ALL";
        assert_eq!(refusal(Some(old), &format!("{old}\nNodeName=n")), None);
        assert!(refusal(Some(old), &format!("{old}\nNodeName=n,n")).is_some());
    }
}
