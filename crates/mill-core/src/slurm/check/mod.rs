//! What Slurm does with a config. `rules` predicts the daemons, and `advice` adds what they let pass.

pub mod advice;
pub mod assessment;
pub mod cluster;
mod gres;
mod image;
mod jobs;
pub mod machine;
mod requirements;
pub mod rules;
mod suggestion;

use self::rules::survey::Survey;
use super::{Config, Files, Version};

impl Config {
    /// Parses `text` as the slurm.conf called `name`. What Slurm refuses is kept as problems.
    pub fn parse(name: &str, text: String, version: Version, files: Files) -> Self {
        let mut config = Self::read(name, text, version, files);
        let by_parser = rules::settings::refused(&config);
        config.parser_problems.extend(by_parser);

        let mut survey = Survey::new(&config, files);
        survey.diagnostics = rules::startup::refused(&config);
        rules::plugins::check(&mut survey);
        rules::plugin_files::check(&mut survey);
        rules::spank::check(&mut survey);
        rules::scripts::check(&mut survey);
        rules::system::check(&mut survey);
        rules::topology::check(&mut survey);
        let Survey { diagnostics, requirements, .. } = survey;
        config.daemon_problems.extend(diagnostics);
        config.requirements = requirements;
        config
    }
}
