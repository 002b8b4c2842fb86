//! Keeps a config that Slurm can't read from replacing one that it can.

use std::fs;
use std::path::Path;

use anyhow::Result;

use super::judge;
use crate::host::slurm_install::{self, Opinion};
use crate::model::failure::Failure;
use crate::slurm::{CONFIG_DIR, Config, Version};

/// Fails with [`Failure::BadConfig`] if the folder `staged` must not take the place of `installed`.
/// With `ask_slurm`, an installed Slurm decides whether slurm.conf parses.
pub fn replacement(staged: &Path, installed: &Path, ask_slurm: bool) -> Result<()> {
    if !installed.join("slurm.conf").exists() {
        return Ok(());
    }
    // A Slurm that may not be asked may be of either version.
    let versions = match ask_slurm.then(slurm_install::version).flatten().map(|text| text.parse()) {
        Some(Ok(version)) => vec![version],
        _ => vec![Version::NEWEST, Version::V22_05],
    };
    for version in versions {
        let Some(fault) = fault(staged, version, ask_slurm) else { continue };
        // Nothing is lost in replacing a config that doesn't work either.
        if self::fault(installed, version, ask_slurm).is_none() {
            let message =
                format!("Slurm would refuse the new config, so the current one stays: {fault}");
            return Err(Failure::BadConfig(message).into());
        }
    }
    Ok(())
}

/// The first reason why Slurm wouldn't run on the config in `dir`.
fn fault(dir: &Path, version: Version, ask_slurm: bool) -> Option<String> {
    let config = match judge::load(&dir.join("slurm.conf"), version) {
        Ok(config) => config,
        Err(error) => return Some(format!("{error:#}")),
    };
    let [by_parser, by_daemons] = [config.parser_problems(), config.daemon_problems()].map(|all| {
        let first = all.iter().find(|problem| problem.is_error())?;
        Some(first.to_string().trim_start_matches("error: ").to_owned())
    });
    match ask_slurm.then(|| ask(dir, &config)) {
        // Slurm's parser doesn't see what only the daemons check, such as gres.conf.
        Some(Opinion::Parses) => by_daemons,
        Some(Opinion::Refuses(words)) => by_parser.or(Some(words)),
        Some(Opinion::None) | None => by_parser.or(by_daemons),
    }
}

fn ask(dir: &Path, config: &Config) -> Opinion {
    let prefix = format!("{CONFIG_DIR}/");
    let is_absolute_include = |line: &str| {
        let mut words = line.split_ascii_whitespace();
        words.next().is_some_and(|word| word.eq_ignore_ascii_case("include"))
            && words.next().is_some_and(|path| path.starts_with(&prefix))
    };
    if !config.sources().any(|(_, text)| text.lines().any(is_absolute_include)) {
        return slurm_install::parse(&dir.join("slurm.conf"));
    }
    // Such an Include would lead Slurm to the installed files, so it reads a copy that doesn't.
    let through_a_copy = || -> std::io::Result<Opinion> {
        let copy = tempfile::tempdir()?;
        let here = format!("{}/", copy.path().display());
        for (name, text) in config.sources() {
            if Path::new(name).is_absolute() || name.split('/').any(|part| part == "..") {
                return Ok(Opinion::None);
            }
            let redirect = |line: &str| match is_absolute_include(line) {
                true => line.replacen(&prefix, &here, 1),
                false => line.to_owned(),
            };
            let path = copy.path().join(name);
            fs::create_dir_all(path.parent().unwrap_or(copy.path()))?;
            fs::write(path, text.split_inclusive('\n').map(redirect).collect::<String>())?;
        }
        Ok(slurm_install::parse(&copy.path().join("slurm.conf")))
    };
    through_a_copy().unwrap_or(Opinion::None)
}
