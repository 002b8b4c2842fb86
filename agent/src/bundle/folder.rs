//! A bundle as a folder on disk.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use nix::fcntl::{PosixFadviseAdvice, posix_fadvise};

use super::builder::{Builder, named};
use super::tree::{LOCAL_KEYS, Node, Tree};
use super::{Bundle, REVISION_FILE, refused};

/// Beyond this many entries, one flush of the file system is quicker than one for each.
const MAX_SEPARATE_SYNCS: usize = 64;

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
                Node::Folder
            } else if about.is_symlink() {
                Node::Link(fs::read_link(&full).with_context(|| cannot_read(&full))?)
            } else if about.is_file() {
                // Only the executable bit is kept, so the result doesn't depend on the umask.
                let mode = if about.mode() & 0o111 == 0 { 0o644 } else { 0o755 };
                let contents = if keep_contents { fs::read(&full) } else { Ok(Vec::new()) };
                Node::File { mode, contents: contents.with_context(|| cannot_read(&full))? }
            } else {
                return Err(refused(named(&path, "it is a device or other special file")));
            };
            builder.add(&path, node).map_err(refused)?;
        }
    }
    Ok(builder)
}

/// Writes the bundle into the empty `folder`, and returns once all of it is on the disk.
pub fn write_folder(bundle: &Bundle, folder: &Path) -> Result<()> {
    let top =
        fs::File::open(folder).with_context(|| format!("cannot open {}", folder.display()))?;
    // The tree is checked already; this has the kernel hold every path inside as well.
    let dir = Dir::from_std_file(top.try_clone()?);
    let revision = (PathBuf::from(REVISION_FILE), revision_file(bundle));
    let sync_each = bundle.tree.0.len() <= MAX_SEPARATE_SYNCS;
    let mut unsynced = Vec::new();
    for (path, node) in bundle.tree.0.iter().chain([(&revision.0, &revision.1)]) {
        let written = write_node(&dir, path, node)
            .with_context(|| format!("cannot write {}", folder.join(path).display()))?;
        unsynced.extend(written.filter(|_| sync_each));
    }
    let synced = if sync_each {
        // This hint starts each write without waiting for it, so that the waits overlap.
        for file in &unsynced {
            let _ = posix_fadvise(file, 0, 0, PosixFadviseAdvice::POSIX_FADV_DONTNEED);
        }
        unsynced.iter().try_for_each(cap_std::fs::File::sync_all).and_then(|()| top.sync_all())
    } else {
        nix::unistd::syncfs(&top).map_err(Into::into)
    };
    synced.with_context(|| format!("cannot sync {}", folder.display()))
}

fn write_node(dir: &Dir, path: &Path, node: &Node) -> io::Result<Option<cap_std::fs::File>> {
    match node {
        Node::Folder => dir.create_dir(path).and_then(|()| dir.open(path)).map(Some),
        Node::Link(target) => dir.symlink(target, path).map(|()| None),
        Node::File { mode, contents } => {
            let mut file =
                dir.open_with(path, OpenOptions::new().write(true).create_new(true).mode(*mode))?;
            file.write_all(contents).map(|()| Some(file))
        }
    }
}

fn revision_file(bundle: &Bundle) -> Node {
    Node::File { mode: 0o644, contents: format!("{}\n", bundle.revision).into_bytes() }
}

/// Whether `folder` holds just what unpacking would put there, local keys aside.
pub fn is_unpacked_at(bundle: &Bundle, folder: &Path) -> bool {
    let nodes = &bundle.tree.0;
    let belongs = |path: &Path| {
        nodes.contains_key(path) || path == REVISION_FILE || LOCAL_KEYS.iter().any(|k| path == *k)
    };
    let has_no_extras = |below: &Path| {
        fs::read_dir(folder.join(below)).is_ok_and(|mut entries| {
            entries.all(|entry| entry.is_ok_and(|entry| belongs(&below.join(entry.file_name()))))
        })
    };
    let matches = |path: &Path, node: &Node| {
        let full = folder.join(path);
        fs::symlink_metadata(&full).is_ok_and(|about| match node {
            Node::Folder => about.is_dir() && has_no_extras(path),
            Node::Link(target) => fs::read_link(&full).is_ok_and(|found| found == *target),
            Node::File { mode, contents } => {
                about.is_file()
                    && about.mode() & 0o7777 == *mode
                    && about.len() == contents.len() as u64
                    && fs::read(&full).is_ok_and(|found| found == *contents)
            }
        })
    };
    fs::symlink_metadata(folder).is_ok_and(|about| about.is_dir())
        && matches(Path::new(REVISION_FILE), &revision_file(bundle))
        && has_no_extras(Path::new(""))
        && nodes.iter().all(|(path, node)| matches(path, node))
}
