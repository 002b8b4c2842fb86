//! What Slurm does with a config: at parsing, as the daemons start, and as a node registers.

pub mod cloud_gres;
mod combinations;
mod names;
pub mod obsolete;
pub mod registration;
pub mod settings;
pub mod startup;

use crate::diagnostic::{Diagnostic, Severity};
use crate::slurm::Version;

/// For rules that change between releases: an error only where it was seen to be one.
fn error_if_tested_version(diagnostic: Diagnostic, version: Version) -> Diagnostic {
    if version.is_known() { diagnostic } else { diagnostic.with_severity(Severity::Warning) }
}
