//! What Slurm does with a config. `rules` predicts the daemons, and `advice` adds what they let pass.

pub mod advice;
pub mod assessment;
pub mod cluster;
mod gres;
pub mod machine;
pub mod rules;
mod suggestion;

use std::path::Path;

use super::{Config, Files, Version};

impl Config {
    /// Parses `text` as the slurm.conf called `name`. What Slurm refuses is kept as problems.
    pub fn parse(name: &str, text: String, version: Version, files: Files) -> Self {
        let mut config = Self::read(name, text, version, files);
        if let Some(entry) = config.entry("TopologyPlugin").filter(|_| version.is_known())
            && ["tree", "block"].iter().any(|plugin| entry.value().ends_with(plugin))
            && files.read(Path::new("topology.conf")).is_err()
        {
            let message = "this plugin needs a topology.conf beside slurm.conf";
            config.daemon_problems.push(entry.error("file-missing", message));
        }
        let (by_parser, by_daemons) =
            (rules::settings::refused(&config), rules::startup::refused(&config));
        config.parser_problems.extend(by_parser);
        config.daemon_problems.extend(by_daemons);
        config
    }
}
