//! The users and folders that the daemons count on.

use std::path::Path;

use super::plugins::plugin_folders;
use super::survey::{Effect, Survey};
use crate::slurm::folder::normalized;
use crate::slurm::{CONFIG_DIR, Need};

pub fn check(survey: &mut Survey) {
    let config = survey.config;
    for entry in ["SlurmUser", "SlurmdUser"].iter().filter_map(|key| config.entry(key)) {
        survey.require(Need::User(entry.value().into()), entry.location(), Effect::BothExit);
    }
    if let Some(entry) = config.entry("FrontendName") {
        survey.require(Need::FrontEndBuild, entry.location(), Effect::BothExit);
    }
    if let Some(entry) = config.entry("PluginDir") {
        for folder in plugin_folders(config) {
            survey.require(Need::Folder(folder), entry.location(), Effect::BothExit);
        }
    }

    // Slurm makes only the last part of these. It does without its other logs and its pid files.
    let keys = [
        ("StateSaveLocation", Effect::ControllerExits),
        ("SlurmdSpoolDir", Effect::SlurmdExits),
        ("SlurmSchedLogFile", Effect::ControllerExits),
        ("JobCompLoc", Effect::ControllerExits),
    ];
    for (key, effect) in keys {
        let is_used = key != "JobCompLoc" || config.loads("JobCompType", "filetxt");
        if let Some(entry) = config.entry(key).filter(|e| is_used && e.value().starts_with('/'))
            && let Some(parent) = normalized(Path::new(entry.value())).parent()
            && parent.strip_prefix(CONFIG_DIR).ok().is_none_or(|inside| survey.lacks(inside))
        {
            let need = Need::WorkFolder(parent.display().to_string());
            survey.require(need, entry.location(), effect);
        }
    }
}
