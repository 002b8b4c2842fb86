//! Writes a bundle out as a folder.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use mill_core::bundle::{Bundle, Entry, LOCAL_KEYS, REVISION_FILE};
use nix::fcntl::{PosixFadviseAdvice, posix_fadvise};

/// Beyond this many entries, one flush of the file system is quicker than one for each.
const MAX_SEPARATE_SYNCS: usize = 64;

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

fn write_node(dir: &Dir, path: &Path, node: &Entry) -> io::Result<Option<cap_std::fs::File>> {
    match node {
        Entry::Folder => dir.create_dir(path).and_then(|()| dir.open(path)).map(Some),
        Entry::Link(target) => dir.symlink(target, path).map(|()| None),
        Entry::File { mode, contents } => {
            let mut file =
                dir.open_with(path, OpenOptions::new().write(true).create_new(true).mode(*mode))?;
            file.write_all(contents).map(|()| Some(file))
        }
    }
}

fn revision_file(bundle: &Bundle) -> Entry {
    Entry::File { mode: 0o644, contents: format!("{}\n", bundle.revision).into_bytes() }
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
    let matches = |path: &Path, node: &Entry| {
        let full = folder.join(path);
        fs::symlink_metadata(&full).is_ok_and(|about| match node {
            Entry::Folder => about.is_dir() && has_no_extras(path),
            Entry::Link(target) => fs::read_link(&full).is_ok_and(|found| found == *target),
            Entry::File { mode, contents } => {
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

#[cfg(test)]
mod tests {
    use mill_core::bundle::Builder;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn accepted_links_stay_inside_on_a_real_disk(
            links in prop::collection::btree_map("[ab](/[ab])?", "((a|b|\\.\\.|\\.)/){0,3}(a|b|\\.\\.)", 1..4)
        ) {
            let mut builder = Builder::default();
            let conf = Entry::File { mode: 0o644, contents: b"ClusterName=a\n".into() };
            builder.add(Path::new("slurm.conf"), conf).unwrap();
            let mut nodes = links.iter().map(|(path, target)| (Path::new(path), Entry::Link(target.into())));
            let added = nodes.try_for_each(|(path, node)| builder.add(path, node));
            if let Ok(tree) = added.and_then(|()| builder.finish()) {
                let scratch = tempfile::tempdir().unwrap();
                let top = scratch.path().canonicalize().unwrap();
                let bundle = Bundle::new(tree, None);
                write_folder(&bundle, &top).unwrap();
                for end in links.keys().filter_map(|path| top.join(path).canonicalize().ok()) {
                    prop_assert!(end.starts_with(&top));
                }
            }
        }
    }
}
