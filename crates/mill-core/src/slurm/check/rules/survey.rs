//! Collects what the rules find as they follow a config's references to other files.

use std::io::{Error, ErrorKind};
use std::path::Path;

use super::error_if_tested_version;
use crate::diagnostic::{Diagnostic, Severity};
use crate::slurm::config::requirement::{Need, Requirement};
use crate::slurm::syntax::keys::Table;
use crate::slurm::syntax::{self, Parsed, Source};
use crate::slurm::{Config, Files};

/// More than a report shows.
const MAX_ITEMS: usize = 1000;

pub struct Survey<'a> {
    pub config: &'a Config,
    pub files: Files<'a>,
    pub diagnostics: Vec<Diagnostic>,
    pub requirements: Vec<Requirement>,
}

/// What happens when something that the config names is missing or unusable.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    ControllerExits,
    SlurmdExits,
    BothExit,
    /// The daemons start, and then this happens.
    OnController(&'static str),
    OnNodes(&'static str),
}

impl Effect {
    pub const CLIENTS_FAIL: Self = Self::OnNodes("sbatch or srun fails");

    pub fn is_fatal(self) -> bool {
        matches!(self, Self::ControllerExits | Self::SlurmdExits | Self::BothExit)
    }

    pub fn text(self) -> &'static str {
        match self {
            Self::ControllerExits => "slurmctld exits",
            Self::SlurmdExits => "slurmd exits",
            Self::BothExit => "the daemons exit",
            Self::OnController(text) | Self::OnNodes(text) => text,
        }
    }
}

impl<'a> Survey<'a> {
    pub fn new(config: &'a Config, files: Files<'a>) -> Self {
        Self { config, files, diagnostics: Vec::new(), requirements: Vec::new() }
    }

    pub fn is_full(&self) -> bool {
        self.diagnostics.len() + self.requirements.len() >= MAX_ITEMS
    }

    /// Adds `effect` to the message of `cause`, which is an error only if a daemon exits.
    pub fn report(&mut self, mut cause: Diagnostic, effect: Effect) {
        cause.finding.message += &format!(", so {}", effect.text());
        let severity = if effect.is_fatal() { Severity::Error } else { Severity::Warning };
        let version = self.config.version();
        self.diagnostics.push(error_if_tested_version(cause.with_severity(severity), version));
    }

    /// Leaves `need` to be held against the image or a machine. Only the place of `mark` is used.
    pub fn require(&mut self, need: Need, mut mark: Diagnostic, effect: Effect) {
        mark.finding.message = effect.text().into();
        self.requirements.push(Requirement {
            need,
            is_controller_only: matches!(effect, Effect::ControllerExits | Effect::OnController(_)),
            is_fatal: effect.is_fatal(),
            consequence: mark,
        });
    }

    pub fn lacks(&self, name: impl AsRef<Path>) -> bool {
        let is_absent =
            |error: Error| matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory);
        // The empty path is the config's folder.
        name.as_ref() != Path::new("") && self.files.kind(name.as_ref()).is_err_and(is_absent)
    }

    /// A file beside slurm.conf, unless it can't be read or has errors, which are reported.
    pub fn parse(&mut self, name: &str, table: &'static Table) -> Option<Parsed> {
        let source = Source { name: name.into(), text: self.files.read(Path::new(name)).ok()? };
        let mut parsed = syntax::read(source, table, self.config.version(), self.files);
        let is_sound = !parsed.problems.iter().any(|problem| problem.is_error());
        self.diagnostics.append(&mut parsed.problems);
        is_sound.then_some(parsed)
    }
}
