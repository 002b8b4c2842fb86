//! Guest attributes, named `namespace/key`.

use std::time::Duration;

use reqwest::Method;

use crate::Deadline;
use crate::Error;
use crate::Explain;
use crate::Metadata;
use crate::pace::Pace;
use crate::retry::retry;

/// Google's limits on one VM's queries. Other processes share them, so a 429 may still come.
pub(super) struct Limits {
    each_second: Pace,
    each_minute: Pace,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            each_second: Pace::new(3, Duration::from_secs(1)),
            each_minute: Pace::new(10, Duration::from_secs(60)),
        }
    }
}

impl Metadata {
    /// How many more queries this minute has room for, as far as this process knows.
    pub fn spare_guest_queries(&self) -> usize {
        self.guest_limits.each_minute.spare()
    }

    pub async fn guest_attribute(
        &self,
        name: &str,
        deadline: Deadline,
    ) -> Result<Option<String>, Error> {
        self.call_guest_attribute(Method::GET, name, None, deadline).await.if_found()
    }

    pub async fn set_guest_attribute(
        &self,
        name: &str,
        value: &str,
        deadline: Deadline,
    ) -> Result<(), Error> {
        self.call_guest_attribute(Method::PUT, name, Some(value), deadline).await.map(drop)
    }

    pub async fn delete_guest_attribute(
        &self,
        name: &str,
        deadline: Deadline,
    ) -> Result<(), Error> {
        self.call_guest_attribute(Method::DELETE, name, None, deadline).await.if_found().map(drop)
    }

    async fn call_guest_attribute(
        &self,
        method: Method,
        name: &str,
        value: Option<&str>,
        deadline: Deadline,
    ) -> Result<String, Error> {
        let (path, method) = (&format!("instance/guest-attributes/{name}"), &method);
        let call = |limit| async move {
            // A second is soon over. Whether to wait out a minute is the deadline's decision.
            let of_minute = self.guest_limits.each_minute.try_turn().map_err(|_| {
                Error::Throttled("this VM has made its ten queries for this minute".into())
            })?;
            let of_second = self.guest_limits.each_second.turn().await;
            let reply = self.send(method.clone(), path, value, limit).await;
            if reply.as_ref().is_err_and(|error| error.status() != Some(404)) {
                of_minute.give_back();
                of_second.give_back();
            }
            match reply {
                Ok(reply) => Ok(mill_core::text::decode(&reply.body).into_owned()),
                // This endpoint's rate limit shows as 503 too.
                Err(Error::Status { code: 503, message, .. }) => Err(Error::Throttled(message)),
                Err(error) => Err(error),
            }
        };
        retry(deadline, call).await
    }
}
