//! Where `watch` leaves what it knows, for any user to read.

use anyhow::Result;

use crate::host::Root;
use crate::status::watch_state::WatchState;

const PATH: &str = "/run/mill-agent/watch.json";

/// Empty where `watch` has not run.
pub fn load(root: &Root) -> WatchState {
    let text = root.read(PATH).ok().flatten();
    text.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default()
}

pub fn save(root: &Root, watch_state: &WatchState) -> Result<()> {
    root.write(PATH, &serde_json::to_string_pretty(watch_state)?).map(drop)
}
