//! Replaces a folder so that a reader, a crash or a power cut sees all of the old or all of the new.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use nix::errno::Errno;
use nix::fcntl::{AT_FDCWD, RenameFlags, renameat2};

/// An empty folder beside the one that it will replace. It is removed unless it is swapped in.
pub struct Staging(PathBuf);

impl Staging {
    /// The caller holds the lock, so whatever is at `path` was left by a run that died.
    pub fn create(path: PathBuf) -> Result<Self> {
        remove(&path)
            .and_then(|()| fs::create_dir_all(&path))
            .with_context(|| format!("cannot create {}", path.display()))?;
        Ok(Self(path))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Puts the staged folder at `target`, and what was there at `backup`.
    ///
    /// It goes by way of `backup`, so that one step both installs it and keeps what it replaces.
    pub fn swap_in(self, target: &Path, backup: &Path) -> Result<()> {
        let cannot = |path: &Path| format!("cannot swap the new config into {}", path.display());
        if fs::symlink_metadata(target).is_err() {
            fs::rename(&self.0, target).with_context(|| cannot(target))?;
        } else {
            rename_or_exchange(&self.0, backup).with_context(|| cannot(backup))?;
            if let Err(error) = rename_or_exchange(backup, target) {
                // The error to report is the first, whether or not the old backup comes back.
                let _ = rename_or_exchange(backup, &self.0);
                return Err(error).with_context(|| cannot(target));
            }
        }
        sync_parent(target)
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        // If this fails, the next install clears it.
        let _ = remove(&self.0);
    }
}

/// Swaps two folders atomically and durably.
pub fn exchange(one: &Path, other: &Path) -> Result<()> {
    rename_or_exchange(one, other)
        .with_context(|| format!("cannot swap {} with {}", one.display(), other.display()))?;
    sync_parent(other)
}

fn sync_parent(path: &Path) -> Result<()> {
    let parent = path.parent().unwrap_or(path);
    let synced = File::open(parent).and_then(|parent| parent.sync_all());
    synced.with_context(|| format!("cannot sync {}", parent.display()))
}

/// Moves `new` to `target`. If something was there, it is now at `new`.
fn rename_or_exchange(new: &Path, target: &Path) -> io::Result<()> {
    match renameat2(AT_FDCWD, new, AT_FDCWD, target, RenameFlags::RENAME_EXCHANGE) {
        Ok(()) => Ok(()),
        Err(_) if fs::symlink_metadata(target).is_err() => fs::rename(new, target),
        Err(Errno::EINVAL | Errno::EXDEV | Errno::EBUSY) => Err(io::Error::other(
            "it is a mount point, or its file system can't exchange folders atomically",
        )),
        Err(errno) => Err(errno.into()),
    }
}

/// A path that is missing is fine.
pub fn remove(path: &Path) -> io::Result<()> {
    match fs::remove_dir_all(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        Err(error) if error.kind() == ErrorKind::NotADirectory => fs::remove_file(path),
        other => other,
    }
}
