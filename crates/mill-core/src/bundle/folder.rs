//! Reads a folder on disk as a bundle.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::builder::{Builder, named};
use super::refused;
use super::tree::{Entry, Tree};

/// Reads a config folder, under the rules for a bundle. Version control's own files are left out.
pub fn read_folder(folder: &Path) -> Result<Tree> {
    // A first pass that keeps no contents refuses an oversized folder in little memory.
    walk(folder, false)?;
    walk(folder, true)?.finish().map_err(refused)
}

fn walk(folder: &Path, keep_contents: bool) -> Result<Builder> {
    let mut builder = Builder::default();
    let mut pending = vec![PathBuf::new()];
    while let Some(below) = pending.pop() {
        let cannot_read = |path: &Path| format!("cannot read {}", path.display());
        let here = folder.join(&below);
        for entry in fs::read_dir(&here).with_context(|| cannot_read(&here))? {
            let entry = entry.with_context(|| cannot_read(&here))?;
            if [".git", ".hg", ".svn"].iter().any(|name| entry.file_name() == *name) {
                continue;
            }
            let (path, full) = (below.join(entry.file_name()), entry.path());
            let about = entry.metadata().with_context(|| cannot_read(&full))?;
            builder
                .reserve(&path, if about.is_file() { about.len() } else { 0 })
                .map_err(refused)?;
            let node = if about.is_dir() {
                pending.push(path.clone());
                Entry::Folder
            } else if about.is_symlink() {
                Entry::Link(fs::read_link(&full).with_context(|| cannot_read(&full))?)
            } else if about.is_file() {
                // Only the executable bit is kept, so the result doesn't depend on the umask.
                let mode = if about.mode() & 0o111 == 0 { 0o644 } else { 0o755 };
                let contents = if keep_contents { fs::read(&full) } else { Ok(Vec::new()) };
                Entry::File { mode, contents: contents.with_context(|| cannot_read(&full))? }
            } else {
                return Err(refused(named(&path, "it is a device or other special file")));
            };
            builder.add(&path, node).map_err(refused)?;
        }
    }
    Ok(builder)
}
