//! What Slurm does with a config: at parsing, as the daemons start, and as a node registers.

pub mod cloud_gres;
mod combinations;
mod lua;
mod names;
pub mod obsolete;
pub mod plugin_files;
pub mod plugins;
pub mod registration;
pub mod scripts;
pub mod settings;
pub mod spank;
pub mod startup;
pub mod survey;
pub mod system;
pub mod topology;
mod tres;

use crate::diagnostic::{Diagnostic, Severity};
use crate::slurm::Version;

/// How many lines are reported for one mistake. A generated file may have it on every line.
const MAX_ALIKE: usize = 10;

/// For rules that change between releases: an error only where it was seen to be one.
fn error_if_tested_version(diagnostic: Diagnostic, version: Version) -> Diagnostic {
    if version.is_known() { diagnostic } else { diagnostic.with_severity(Severity::Warning) }
}
