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
    pub fn swap_in(self, target: &Path, backup: Option<&Path>) -> Result<()> {
        let replaced = exchange(&self.0, target)
            .with_context(|| format!("cannot swap the new config into {}", target.display()))?;
        if let Some(parent) = target.parent() {
            File::open(parent)
                .and_then(|parent| parent.sync_all())
                .with_context(|| format!("cannot sync {}", parent.display()))?;
        }
        // The new folder is in place, so nothing from here on is a failure of the install.
        if let Some(backup) = backup.filter(|_| replaced)
            && let Err(error) = exchange(&self.0, backup)
        {
            tracing::warn!("cannot keep the previous config in {}: {error}", backup.display());
        }
        Ok(())
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        // If this fails, the next install clears it.
        let _ = remove(&self.0);
    }
}

/// Has two folders trade places.
pub fn trade(one: &Path, other: &Path) -> Result<()> {
    exchange(one, other)
        .and_then(|_| File::open(other.parent().unwrap_or(other))?.sync_all())
        .with_context(|| format!("cannot swap {} with {}", one.display(), other.display()))
}

/// Moves `new` to `target`. If something was there, it is now at `new`, and the result is true.
fn exchange(new: &Path, target: &Path) -> io::Result<bool> {
    match renameat2(AT_FDCWD, new, AT_FDCWD, target, RenameFlags::RENAME_EXCHANGE) {
        Ok(()) => Ok(true),
        Err(_) if fs::symlink_metadata(target).is_err() => fs::rename(new, target).map(|()| false),
        Err(Errno::EINVAL | Errno::EXDEV | Errno::EBUSY) => Err(io::Error::other(
            "it is a mount point, or its file system can't exchange folders atomically",
        )),
        Err(errno) => Err(errno.into()),
    }
}

fn remove(path: &Path) -> io::Result<()> {
    match fs::remove_dir_all(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        Err(error) if error.kind() == ErrorKind::NotADirectory => fs::remove_file(path),
        other => other,
    }
}
