//! Checks the config in a folder, with no node at hand.

use std::fs;
use std::path::Path;

use anyhow::Result;
use mill_core::diagnostic::Diagnostic;
use mill_core::failure::Failure;
use mill_core::slurm::Version;

use super::slurm_config;

/// Errors come first. Each remark derefs to its finding.
pub fn lint(dir: &Path, version: Version) -> Result<Vec<Diagnostic>> {
    let config = slurm_config::load(&dir.join("slurm.conf"), version)
        .map_err(|error| Failure::BadConfig(format!("{error:#}")))?;
    Ok(mill_core::lint::lint(&config, &slurm_config::files_in(dir), &classes_in(dir)))
}

fn classes_in(dir: &Path) -> Vec<String> {
    let entries = fs::read_dir(dir.join("nodeclass")).into_iter().flatten().flatten();
    let names = entries
        .filter_map(|entry| Some(entry.file_name().to_str()?.strip_suffix(".gclass")?.to_owned()));
    // Editors and macOS leave hidden twins, which no node name can ask for.
    names.filter(|name| !name.starts_with('.')).collect()
}
