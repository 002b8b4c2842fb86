//! The keys and passwords that an administrator keeps beside the config. They are in no bundle, so
//! an install that dropped them would lose them for good.

use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::{MetadataExt, lchown};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use mill_core::bundle::has_secret_name;

/// The secrets at or under `top/below`, relative to `top`.
pub fn find(top: &Path, below: &Path) -> Vec<PathBuf> {
    let (mut found, mut pending) = (Vec::new(), vec![(below.to_owned(), false)]);
    while let Some((path, in_closed_folder)) = pending.pop() {
        let Ok(about) = fs::symlink_metadata(top.join(&path)) else { continue };
        let is_closed = in_closed_folder || (about.mode() & 0o004 == 0 && path != Path::new(""));
        if about.is_dir() {
            let entries = fs::read_dir(top.join(&path)).into_iter().flatten().flatten();
            pending.extend(entries.map(|entry| (path.join(entry.file_name()), is_closed)));
        } else if has_secret_name(&path) || (is_closed && !is_program(&about)) {
            found.push(path);
        }
    }
    found
}

/// A hook that a new bundle drops must go, whatever its mode.
fn is_program(about: &Metadata) -> bool {
    about.is_file() && about.mode() & 0o111 != 0
}

/// Gives the folder `new` each secret of `old` that it has no file for.
pub fn carry_over(old: &Path, new: &Path) -> Result<()> {
    for secret in find(old, Path::new("")) {
        if new.join(&secret).symlink_metadata().is_err() {
            link(old, new, &secret)
                .with_context(|| format!("cannot keep {}", old.join(&secret).display()))?;
        }
    }
    Ok(())
}

/// A hard link keeps the file's owner and mode. Folders on the way are given theirs.
fn link(old: &Path, new: &Path, secret: &Path) -> io::Result<()> {
    let folders: Vec<_> = secret.ancestors().skip(1).collect();
    for folder in folders.iter().rev().filter(|folder| !new.join(folder).exists()) {
        let (about, copy) = (fs::metadata(old.join(folder))?, new.join(folder));
        fs::create_dir(&copy)?;
        fs::set_permissions(&copy, about.permissions())?;
        lchown(&copy, Some(about.uid()), Some(about.gid()))?;
    }
    fs::hard_link(old.join(secret), new.join(secret))?;
    folders.iter().try_for_each(|folder| File::open(new.join(folder))?.sync_all())
}
