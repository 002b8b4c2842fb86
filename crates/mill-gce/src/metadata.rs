//! The metadata server.

use std::sync::Arc;
use std::time::Duration;

use anyhow::anyhow;
use mill_core::cluster::vm::Vm;
use reqwest::{Client, Method, Url};

use crate::Deadline;
use crate::Error;
use crate::Explain;
use crate::document::Document;
use crate::guest_attributes;
use crate::http::{self, MAX_REPLY_BYTES, Reply};
use crate::retry::retry;

const FLAVOR: &str = "Metadata-Flavor";

#[derive(Clone)]
pub struct Metadata {
    base: Url,
    client: Client,
    pub(super) guest_limits: Arc<guest_attributes::Limits>,
}

impl Metadata {
    pub(super) fn new(base: Url) -> Result<Self, Error> {
        Ok(Self { base, client: http::plain_client()?, guest_limits: Arc::default() })
    }

    /// The server's name or address. On GCE it serves the time as well.
    pub fn host(&self) -> &str {
        self.base.host_str().unwrap_or_default().trim_matches(['[', ']'])
    }

    /// Reads all that there is to know about this VM, in one request.
    pub async fn vm(&self, deadline: Deadline) -> anyhow::Result<Vm> {
        let what = format!("read the metadata server at {}", self.base.authority());
        let read = |limit| async move {
            self.send(Method::GET, "?recursive=true", None, limit).await?.json::<Document>()
        };
        let document = retry(deadline, read).await.explain(&what)?;
        document.into_vm().map_err(|why| anyhow!("cannot {what}: {why}"))
    }

    /// Whether Google is taking this VM away.
    pub async fn is_preempted(&self, deadline: Deadline) -> Result<bool, Error> {
        let read = |limit| async move {
            super::poll::flag(&self.send(Method::GET, "instance/preempted", None, limit).await?)
        };
        retry(deadline, read).await
    }

    /// The server's clock, to the second.
    pub async fn clock(&self, limit: Duration) -> Option<jiff::Timestamp> {
        let reply = self.send(Method::GET, "instance/name", None, limit).await.ok()?;
        jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(reply.header("date")?).ok()
    }

    /// One try.
    pub(super) async fn send(
        &self,
        method: Method,
        path: &str,
        body: Option<&str>,
        limit: Duration,
    ) -> Result<Reply, Error> {
        let url = format!("{}computeMetadata/v1/{path}", self.base);
        let request = || {
            let request = self.client.request(method.clone(), &url).header(FLAVOR, "Google");
            match body {
                Some(body) => request.body(body.to_owned()),
                None => request,
            }
        };
        let reply = match http::exchange(request(), limit, MAX_REPLY_BYTES).await {
            // Google also answers 403 for a connection that its network closed.
            Err(error) if error.status() == Some(403) => {
                http::exchange(request(), limit, MAX_REPLY_BYTES).await
            }
            outcome => outcome,
        }?;
        // Nothing else would show that a write never reached the server.
        match reply.header(FLAVOR) {
            Some("Google") => Ok(reply),
            _ => Err(Error::Transient(format!(
                "the reply is not the metadata server's: it lacks `{FLAVOR}: Google`"
            ))),
        }
    }
}
