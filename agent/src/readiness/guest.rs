//! Readiness and progress as guest attributes.

use mill_core::cluster::names::guest_attribute::readiness;
use mill_core::formats::summary::{self, Summary};
use mill_gce::{Deadline, Metadata};

use super::{Sent, readiness_text};

const OFF: &str = "guest attributes are off, so `mill-agent wait` can't see this VM; set the \
                   attribute enable-guest-attributes=TRUE";

#[derive(Clone, Copy)]
pub struct GuestChannel<'a>(pub &'a Metadata);

impl GuestChannel<'_> {
    /// Removes what an earlier boot left. It looks first, to spare the quota.
    pub async fn withdraw(
        self,
        service: &str,
        keep_failure: bool,
        deadline: Deadline,
    ) -> Result<(), mill_gce::Error> {
        match self.0.guest_attribute(&readiness(service), deadline).await? {
            Some(value) if !(keep_failure && value.starts_with("FAILED")) => {
                self.0.delete_guest_attribute(&readiness(service), deadline).await
            }
            _ => Ok(()),
        }
    }

    pub async fn publish(self, service: &str, failure: Option<&str>, deadline: Deadline) -> Sent {
        let name = readiness(service);
        match self.0.set_guest_attribute(&name, &readiness_text(failure), deadline).await {
            Ok(()) => Sent::Yes,
            Err(error) => Self::unsent(error, &name),
        }
    }

    pub async fn publish_summary(self, summary: &Summary, deadline: Deadline) -> Sent {
        let text = serde_json::to_string(summary).unwrap_or_default();
        match self.0.set_guest_attribute(summary::ATTRIBUTE, &text, deadline).await {
            Ok(()) => Sent::Yes,
            Err(error) => Self::unsent(error, summary::ATTRIBUTE),
        }
    }

    /// Skips the report unless the minute still has room for the boot's last three writes: the host
    /// key, readiness and the final summary.
    pub async fn publish_progress(self, summary: &Summary, deadline: Deadline) -> Sent {
        match self.0.spare_guest_queries() {
            ..=3 => Sent::Off(None),
            _ => self.publish_summary(summary, deadline).await,
        }
    }

    /// Readiness first, since the quota may run out between the two.
    pub async fn publish_both(self, service: &str, summary: &Summary, deadline: Deadline) -> Sent {
        match self.publish(service, summary.reason.as_deref(), deadline).await {
            Sent::Yes => self.publish_summary(summary, deadline).await,
            unsent => unsent,
        }
    }

    pub fn unsent(error: mill_gce::Error, name: &str) -> Sent {
        match error.status() {
            Some(403) => Sent::Off(Some(OFF.into())),
            _ => Sent::failed(error, &format!("write the guest attribute {name}"), false),
        }
    }
}
