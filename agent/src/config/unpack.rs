//! Opens a bundle file into a folder of the user's choosing.

use std::path::Path;
use std::{fs, io};

use anyhow::{Context, Result, ensure};
use mill_core::bundle::{self, Bundle, MAX_PACKED_BYTES, REVISION_FILE};
use mill_core::text::input;

use super::install::Installed;
use super::{folder, local_secrets};
use crate::host::swap::Staging;

/// `file` may be `-`, for standard input. `folder` is new, empty, or an earlier unpack's.
pub fn unpack(file: &Path, folder: &Path) -> Result<Installed> {
    let bundle = Bundle::open(&read(file)?)?;
    let target = folder.canonicalize().or_else(|_| std::path::absolute(folder))?;
    let changed = !folder::is_unpacked_at(&bundle, &target);
    let is_empty = fs::read_dir(&target).is_ok_and(|mut all| all.next().is_none());
    if is_empty {
        // Not swapped, since it may be the shell's current folder.
        folder::write_folder(&bundle, &target)?;
    } else if changed {
        ensure!(
            !target.exists() || target.join(REVISION_FILE).exists(),
            "{} has files that no bundle put there; name a new or empty folder",
            folder.display()
        );
        replace(&bundle, &target)?;
    }
    Ok(Installed::of(&bundle, changed))
}

/// The user may have edited the earlier files, so they are kept under a name not yet taken.
fn replace(bundle: &Bundle, target: &Path) -> Result<()> {
    let staging =
        Staging::create(target.with_added_extension(format!("new-{}", std::process::id())))?;
    folder::write_folder(bundle, staging.path())?;
    local_secrets::carry_over(target, staging.path())?;
    let (mut backup, mut number) = (target.with_added_extension("bak"), 1);
    while backup.symlink_metadata().is_ok() {
        number += 1;
        backup = target.with_added_extension(format!("bak{number}"));
    }
    staging.swap_in(target, &backup)?;
    if backup.exists() {
        tracing::info!("the earlier files are now in {}", backup.display());
    }
    Ok(())
}

fn read(file: &Path) -> Result<Vec<u8>> {
    let read = match file == "-" {
        true => input::read_stream(io::stdin(), 0, MAX_PACKED_BYTES),
        false => input::read(file, MAX_PACKED_BYTES),
    };
    match read {
        Err(error) if error.kind() == io::ErrorKind::FileTooLarge => {
            Err(bundle::refused(error.to_string()))
        }
        other => other.with_context(|| format!("cannot read {}", file.display())),
    }
}
