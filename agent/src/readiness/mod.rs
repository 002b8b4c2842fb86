//! Tells the world how this VM is doing, on two channels that don't depend on each other.

mod guest;
pub mod manual;
mod waiter;
pub mod withdrawal;

use std::time::Duration;

use anyhow::Result;
use mill_core::diagnostic::{Code, Finding};
use mill_core::formats::report::{Delivery, Signals};
use mill_gce::Deadline;

pub use guest::GuestChannel;
pub use waiter::WaiterChannel;

/// Quotas are by the minute, and a thousand nodes may be in the queue.
const THROTTLED_TIMEOUT: Duration = Duration::from_secs(600);

pub fn signal_deadline(timeout: Duration) -> Deadline {
    Deadline::after(timeout).if_throttled(THROTTLED_TIMEOUT)
}

/// What became of the signal on one channel.
pub enum Sent {
    Yes,
    /// The channel is off. If that may be a surprise, the text says why.
    Off(Option<String>),
    Failed {
        error: anyhow::Error,
        required: bool,
    },
}

impl Sent {
    fn failed(error: mill_gce::Error, what: &str, required: bool) -> Self {
        Self::Failed { error: error.explain(what), required }
    }

    fn delivery(&self) -> Delivery {
        match self {
            Self::Yes => Delivery::Sent,
            Self::Off(_) => Delivery::Off,
            Self::Failed { .. } => Delivery::Failed,
        }
    }
}

pub struct SignalResult {
    pub signals: Signals,
    pub findings: Vec<Finding>,
    /// An error if a required channel failed, or if one failed and the other didn't deliver.
    pub result: Result<()>,
}

impl SignalResult {
    pub fn new(guest: Sent, waiter: Sent) -> Self {
        let signals = Signals { guest_attribute: guest.delivery(), waiter: waiter.delivery() };
        let mut outcome = Self { signals, findings: Vec::new(), result: Ok(()) };
        for sent in [guest, waiter] {
            match sent {
                Sent::Yes | Sent::Off(None) => {}
                Sent::Off(Some(why)) => outcome.findings.push(Finding::note(Code::SignalOff, why)),
                Sent::Failed { error, required } => {
                    outcome
                        .findings
                        .push(Finding::warning(Code::SignalFailed, format!("{error:#}")));
                    if required || !outcome.was_heard() {
                        outcome.result = Err(error);
                    }
                }
            }
        }
        outcome
    }

    pub fn was_heard(&self) -> bool {
        [self.signals.guest_attribute, self.signals.waiter].contains(&Delivery::Sent)
    }
}

/// `READY`, or `FAILED: <why>`.
fn readiness_text(failure: Option<&str>) -> String {
    match failure {
        None => "READY".into(),
        Some(why) => format!("FAILED: {}", mill_core::text::one_line(why, 1500)),
    }
}
