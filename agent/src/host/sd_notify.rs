//! Whoever started the agent, and what it tells systemd. Outside a unit, it tells nothing.

use mill_core::text::one_line;
use sd_notify::{NotifyState, notify};

pub fn is_present() -> bool {
    std::env::var_os("NOTIFY_SOCKET").is_some()
}

/// Whether this is one of slurmctld's power programs.
pub fn is_slurm() -> bool {
    let parent =
        std::fs::read_to_string(format!("/proc/{}/comm", std::os::unix::process::parent_id()));
    parent.is_ok_and(|name| name.starts_with("slurmctld") || name.starts_with("slurmscriptd"))
}

/// Sets the line that `systemctl status` shows.
pub fn show_status(text: &str) {
    tell(NotifyState::Status(&one_line(text, 400)));
}

pub fn announce_ready() {
    tell(NotifyState::Ready);
}

fn tell(state: NotifyState<'_>) {
    if let Err(error) = notify(&[state]) {
        tracing::warn!("cannot notify systemd: {error}");
    }
}
