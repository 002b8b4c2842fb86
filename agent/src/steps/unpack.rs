//! Opens a bundle file into a folder of the user's choosing.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::install::Installed;
use crate::bundle::{self, Bundle, MAX_PACKED_BYTES, REVISION_FILE};
use crate::host::swap::Staging;
use crate::model::failure::Failure;

/// `file` may be `-`, for standard input. `folder` is new, empty, or an earlier unpack's.
pub fn unpack(file: &Path, folder: &Path) -> Result<Installed> {
    let bundle = Bundle::open(&read(file)?)?;
    let target = folder.canonicalize().or_else(|_| std::path::absolute(folder))?;
    let changed = !bundle::is_unpacked_at(&bundle, &target);
    if changed {
        let is_empty =
            fs::read_dir(&target).map_or(!target.exists(), |mut all| all.next().is_none());
        if !is_empty && !target.join(REVISION_FILE).exists() {
            bail!(
                "{} has files that no bundle put there; name a new or empty folder",
                folder.display()
            );
        }
        let staging =
            Staging::create(target.with_added_extension(format!("new-{}", std::process::id())))?;
        super::install::keep_local_keys(&bundle, &target, staging.path())?;
        bundle::write_folder(&bundle, staging.path())?;
        // The user may have edited the earlier files, so they are kept.
        let backup = (1..).map(|n| {
            target.with_added_extension(if n == 1 { "bak".into() } else { format!("bak{n}") })
        });
        let backup =
            backup.take(10_000).find(|path| path.symlink_metadata().is_err()).filter(|_| !is_empty);
        staging.swap_in(&target, backup.as_deref())?;
        if let Some(backup) = backup {
            tracing::info!("the earlier files are now in {}", backup.display());
        }
    }
    Ok(Installed::of(&bundle, changed))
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
