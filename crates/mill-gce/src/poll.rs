//! Long polls of the metadata server.

use std::time::Duration;

use mill_core::cluster::vm::Vm;
use mill_core::text::is_name;
use reqwest::Method;
use tokio::time::{Instant, sleep_until};

use crate::Error;
use crate::Metadata;
use crate::document::Document;
use crate::http::Reply;

const WAIT_SECONDS: u64 = 60;
const TRY_LIMIT: Duration = Duration::from_secs(WAIT_SECONDS + 10);
/// From the start of one request to the next. It doubles while replies come at once with no news.
const SHORTEST_INTERVAL: Duration = Duration::from_millis(10);
const LONGEST_INTERVAL: Duration = Duration::from_secs(1);

/// Follows one value. It outlasts any fault of the server, and never spins.
pub struct Poll<'a, T> {
    metadata: &'a Metadata,
    path: &'static str,
    parse: fn(&Reply) -> Result<T, Error>,
    etag: String,
    last: Option<T>,
    next_request: Instant,
}

impl Metadata {
    pub fn poll_preempted(&self) -> Poll<'_, bool> {
        Poll::new(self, "instance/preempted?", flag)
    }

    /// True ahead of maintenance that will stop the VM. Google warns only a VM that asks for this
    /// very key.
    pub fn poll_terminating_maintenance(&self) -> Poll<'_, bool> {
        Poll::new(self, "instance/maintenance-event?", |reply| match reply.body.trim_ascii() {
            b"TERMINATE_ON_HOST_MAINTENANCE" => Ok(true),
            b"NONE" | b"MIGRATE_ON_HOST_MAINTENANCE" => Ok(false),
            _ => Err(Error::Transient("the reply is no maintenance event".into())),
        })
    }

    pub fn poll_vm(&self) -> Poll<'_, Vm> {
        Poll::new(self, "?recursive=true&", |reply| {
            reply.json::<Document>()?.into_vm().map_err(Error::Transient)
        })
    }
}

/// Anything but Google's two words is an error page.
pub(super) fn flag(reply: &Reply) -> Result<bool, Error> {
    match reply.body.trim_ascii() {
        b"TRUE" => Ok(true),
        b"FALSE" => Ok(false),
        _ => Err(Error::Transient("the reply is neither TRUE nor FALSE".into())),
    }
}

impl<'a, T: Clone + PartialEq> Poll<'a, T> {
    fn new(
        metadata: &'a Metadata,
        path: &'static str,
        parse: fn(&Reply) -> Result<T, Error>,
    ) -> Self {
        // No real ETag is 0, so the first request is answered at once.
        Self { metadata, path, parse, etag: "0".into(), last: None, next_request: Instant::now() }
    }

    /// The current value the first time, and after that each change.
    pub async fn next(&mut self) -> T {
        let (mut interval, mut is_failing) = (SHORTEST_INTERVAL, false);
        loop {
            sleep_until(self.next_request).await;
            let (started, known) = (Instant::now(), self.etag.clone());
            match Box::pin(self.request()).await {
                Ok(value) if self.last.as_ref() != Some(&value) => {
                    self.next_request = started + SHORTEST_INTERVAL;
                    self.last = Some(value.clone());
                    return value;
                }
                Ok(_) => is_failing = false,
                Err(error) if !is_failing => {
                    tracing::warn!(
                        "cannot follow {}: {error}; trying on",
                        self.path.trim_end_matches(['?', '&'])
                    );
                    is_failing = true;
                }
                Err(_) => {}
            }
            let waited = started.elapsed() > LONGEST_INTERVAL;
            // A new ETag means that some other part changed, which is no sign of trouble.
            let longest = if self.etag == known { LONGEST_INTERVAL } else { LONGEST_INTERVAL / 4 };
            interval = if waited { SHORTEST_INTERVAL } else { (interval * 2).min(longest) };
            self.next_request = started + interval;
        }
    }

    async fn request(&mut self) -> Result<T, Error> {
        let Self { path, etag, .. } = self;
        let path =
            format!("{path}wait_for_change=true&timeout_sec={WAIT_SECONDS}&last_etag={etag}");
        let reply = self.metadata.send(Method::GET, &path, None, TRY_LIMIT).await?;
        let value = (self.parse)(&reply)?;
        self.etag = reply.header("etag").filter(|etag| is_name(etag, "", 64)).unwrap_or("0").into();
        Ok(value)
    }
}
