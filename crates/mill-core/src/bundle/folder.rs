//! Reads a folder on disk as a bundle.

use std::ffi::OsStr;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result, anyhow};
use walkdir::WalkDir;

use super::builder::{Builder, MAX_BYTES, is_macos_litter, named};
use super::entry::Entry;
use super::leftovers::is_editor_file;
use super::refused;
use super::secrets::is_secret;
use super::tree::Tree;
use crate::text::input;

/// A config folder, as `config pack` sees it.
#[derive(Debug)]
pub struct ConfigFolder {
    /// What a node would get.
    pub tree: Tree,
    pub left_out: Vec<(PathBuf, Omission)>,
}

/// Why a file of the folder is not in its tree.
#[derive(Debug)]
pub enum Omission {
    EditorFile,
    /// No node would take a bundle that has it.
    Refused(&'static str),
    Unreadable(io::Error),
}

impl ConfigFolder {
    /// Fails only if the folder as a whole can be no bundle.
    pub fn read(folder: &Path) -> Result<Self> {
        Self::read_over(folder, Builder::default())
    }

    /// Adds the folder's files to those in `builder`. They replace any of the same name.
    pub fn read_over(folder: &Path, mut builder: Builder) -> Result<Self> {
        fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))?;
        let mut left_out = Vec::new();
        let relative = |path: &Path| path.strip_prefix(folder).unwrap_or(path).to_owned();

        // All sizes are counted first, so that an oversized folder is refused unread.
        let mut found = Vec::new();
        let walk = WalkDir::new(folder).min_depth(1).into_iter();
        for entry in walk.filter_entry(|entry| !is_never_packed(entry.file_name())) {
            match entry.and_then(|entry| Ok((entry.metadata()?, relative(entry.path())))) {
                Ok((about, path)) => {
                    builder
                        .reserve(&path, if about.is_file() { about.len() } else { 0 })
                        .map_err(refused)?;
                    found.push((path, about));
                }
                Err(error) => {
                    let path = relative(error.path().unwrap_or(folder));
                    let cause =
                        error.into_io_error().unwrap_or_else(|| io::ErrorKind::Other.into());
                    left_out.push((path, Omission::Unreadable(cause)));
                }
            }
        }
        for (path, about) in found {
            match read_entry(&folder.join(&path), &about) {
                Ok(entry) => builder.add(&path, entry).map_err(refused)?,
                Err(omission) => left_out.push((path, omission)),
            }
        }
        let (tree, bad_links) = builder.finish_without_bad_links();
        left_out.extend(bad_links.into_iter().map(|(path, why)| (path, Omission::Refused(why))));
        left_out.sort_by(|a, b| a.0.cmp(&b.0));

        let this = Self { tree, left_out };
        match this.tree.require_slurm_conf() {
            Ok(()) => Ok(this),
            // A bad link or an unreadable file may be why it is missing.
            Err(missing) => this.into_tree().and(Err(refused(missing))),
        }
    }

    /// Fails if anything but an editor's file was left out.
    pub fn into_tree(self) -> Result<Tree> {
        self.require_whole().map(|()| self.tree)
    }

    pub fn require_whole(&self) -> Result<()> {
        self.left_out.iter().try_for_each(|(path, omission)| match omission {
            Omission::EditorFile => Ok(()),
            Omission::Refused(why) => Err(refused(named(path, why))),
            Omission::Unreadable(error) => Err(anyhow!("cannot read {}: {error}", path.display())),
        })
    }
}

/// Whether packing passes over a file or folder of this name without a word.
pub fn is_never_packed(name: &OsStr) -> bool {
    [".git", ".hg", ".svn"].iter().any(|own| name == *own) || is_macos_litter(name)
}

fn read_entry(path: &Path, about: &fs::Metadata) -> Result<Entry, Omission> {
    let entry = if about.is_dir() {
        return Ok(Entry::Folder);
    } else if about.is_symlink() {
        fs::read_link(path).map(Entry::Link)
    } else if about.is_file() {
        // Only the executable bit is kept, so the result doesn't depend on the umask.
        let mode = if about.mode() & 0o111 == 0 { 0o644 } else { 0o755 };
        input::read(path, MAX_BYTES).map(|contents| Entry::File { mode, contents })
    } else {
        return Err(Omission::Refused("it is a device or other special file"));
    };
    // An editor's copy of a secret stays, to be refused like the secret, so that its owner hears of it.
    let holds_secret =
        || matches!(&entry, Ok(Entry::File { contents, .. }) if is_secret(path, contents));
    if is_editor_file(&path.file_name().unwrap_or_default().to_string_lossy()) && !holds_secret() {
        return Err(Omission::EditorFile);
    }
    entry.map_err(Omission::Unreadable)
}
