//! Where `watch` leaves what it knows, for any user to read.

use anyhow::Result;

use crate::host::state_file::StateFile;
use crate::host::{Host, paths};
use crate::status::watch_state::WatchState;

const FILE: StateFile = StateFile::new(paths::WATCH_STATE, 1, None);

/// Empty where `watch` has not run.
pub fn load(host: &Host) -> WatchState {
    FILE.load(host).ok().flatten().unwrap_or_default()
}

pub fn save(host: &Host, watch_state: &WatchState) -> Result<()> {
    FILE.save(host, watch_state)
}
