//! Opens a bundle file into a folder of the user's choosing.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::install::{Installed, keep_local_keys};
use crate::bundle::{self, Bundle, MAX_PACKED_BYTES, REVISION_FILE};
use crate::host::swap::Staging;
use crate::model::failure::Failure;

/// `file` may be `-`, for standard input. `folder` is new, empty, or an earlier unpack's.
pub fn unpack(file: &Path, folder: &Path) -> Result<Installed> {
    let bundle = Bundle::open(&read(file)?)?;
    let target = folder.canonicalize().or_else(|_| std::path::absolute(folder))?;
    let changed = !bundle::is_unpacked_at(&bundle, &target);
    let is_empty = fs::read_dir(&target).is_ok_and(|mut all| all.next().is_none());
    if is_empty {
        // Not swapped, since it may be the shell's current folder.
        bundle::write_folder(&bundle, &target)?;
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
    keep_local_keys(bundle, target, staging.path())?;
    bundle::write_folder(bundle, staging.path())?;
    let numbered = (2..).map(|number: u64| format!("bak{number}"));
    let mut backups =
        ["bak".to_owned()].into_iter().chain(numbered).map(|end| target.with_added_extension(end));
    let backup = backups.find(|path| path.symlink_metadata().is_err()).filter(|_| target.exists());
    staging.swap_in(target, backup.as_deref())?;
    if let Some(backup) = backup {
        tracing::info!("the earlier files are now in {}", backup.display());
    }
    Ok(())
}

fn read(file: &Path) -> Result<Vec<u8>> {
    let mut packed = Vec::new();
    let source: io::Result<Box<dyn Read>> = if file == "-" {
        Ok(Box::new(io::stdin()))
    } else {
        File::open(file).map(|file| Box::new(file) as _)
    };
    source
        .and_then(|source| source.take(MAX_PACKED_BYTES + 1).read_to_end(&mut packed))
        .with_context(|| format!("cannot read {}", file.display()))?;
    let too_large =
        || format!("bad config bundle: it is larger than {} MiB", MAX_PACKED_BYTES >> 20);
    ensure!(packed.len() as u64 <= MAX_PACKED_BYTES, Failure::BadConfig(too_large()));
    Ok(packed)
}
