//! plugstack.conf, whose `required` plugins slurmd won't start without.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::plugins::plugin_folders;
use super::survey::{Effect, Survey};
use crate::diagnostic::{Code, Diagnostic, Finding};
use crate::slurm::folder::{Place, glob};
use crate::slurm::{CONFIG_DIR, Need};

pub fn check(survey: &mut Survey) {
    let first = survey.config.value("PlugStackConfig").unwrap_or("plugstack.conf");
    let Place::Inside(first) = Place::of(first) else { return };
    let (mut pending, mut seen) = (vec![first], HashSet::new());
    while let Some(file) = pending.pop().filter(|_| !survey.is_full()) {
        let Ok(text) = survey.files.read(&file) else { continue };
        for (line, number) in text.lines().zip(1..) {
            let mut words = line.split('#').next().unwrap_or_default().split_whitespace();
            match (words.next(), words.next()) {
                (Some("include"), Some(pattern)) => {
                    let found = included(survey, &file, pattern).into_iter();
                    pending.extend(found.filter(|file| seen.insert(file.clone())));
                }
                (Some("required"), Some(plugin)) if !survey.is_full() => {
                    let message = format!("the config has no {plugin}");
                    let finding = Finding::error(Code::FileMissing, message);
                    required(survey, plugin, finding.at(file.display().to_string(), number).into());
                }
                _ => {}
            }
        }
    }
}

/// A relative pattern is taken from the including file's folder.
fn included(survey: &Survey, including: &Path, pattern: &str) -> Vec<PathBuf> {
    let path = Path::new(CONFIG_DIR).join(including).with_file_name(pattern);
    match Place::of(&path.to_string_lossy()) {
        Place::Inside(path) if pattern.contains('*') => {
            glob(survey.files, &path).unwrap_or_default()
        }
        Place::Inside(path) => vec![path],
        Place::Outside(_) => Vec::new(),
    }
}

fn required(survey: &mut Survey, plugin: &str, missing: Diagnostic) {
    let need = match Place::of(plugin) {
        _ if !plugin.starts_with('/') => {
            Need::OtherPlugin { file: plugin.into(), folders: plugin_folders(survey.config) }
        }
        Place::Outside(path) => Need::File(path),
        Place::Inside(path) if survey.lacks(&path) => {
            return survey.report(missing, Effect::SlurmdExits);
        }
        Place::Inside(_) => return,
    };
    survey.require(need, missing, Effect::SlurmdExits);
}
