//! Locks between runs of the agent. Their files are private, so no other user can hold one.

use std::fs::{File, OpenOptions, TryLockError};
use std::os::unix::fs::OpenOptionsExt;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use mill_core::text::rounded;

use super::Host;
use super::paths::RUN_DIR;

pub fn open(host: &Host, name: &str) -> Result<File> {
    let path = host.path(&format!("{RUN_DIR}/{name}.lock"));
    let mut options = OpenOptions::new();
    options.read(true).write(true).create(true).mode(0o600);
    options.open(&path).or_else(|_| {
        host.create_folder(RUN_DIR)?;
        options.open(&path).with_context(|| format!("cannot open {}", path.display()))
    })
}

/// The lock is held until `file` is closed. `holder` says what the other run would be doing.
pub async fn take(file: &File, holder: &str, timeout: Duration) -> Result<()> {
    let started = Instant::now();
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(()),
            Err(TryLockError::Error(error)) => return Err(error).context("cannot take a lock"),
            Err(TryLockError::WouldBlock) if started.elapsed() > timeout => {
                bail!("another mill-agent is still {holder} after {}", rounded(timeout))
            }
            Err(TryLockError::WouldBlock) => tokio::time::sleep(Duration::from_millis(20)).await,
        }
    }
}
