//! What the agent tells systemd about its own unit. Outside a unit these do nothing.

use sd_notify::{NotifyState, notify};

use crate::model::text::one_line;

pub fn is_present() -> bool {
    std::env::var_os("NOTIFY_SOCKET").is_some()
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
