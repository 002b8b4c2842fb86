//! Calls to Google's APIs as the VM's service account.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
pub use reqwest::Method;
use reqwest::{Client, header};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::Mutex;

use crate::Deadline;
use crate::Error;
use crate::Metadata;
use crate::endpoints::ApiEndpoint;
use crate::http::{self, MAX_REPLY_BYTES, Reply};
use crate::retry::retry;

pub struct Api {
    endpoint: ApiEndpoint,
    metadata: Metadata,
    /// Built at first use, since loading certificates costs more than the rest of a boot.
    tls_client: OnceLock<Client>,
    token: Mutex<Option<(String, Instant)>>,
}

/// A request to `https://<service>.googleapis.com/<path>`. The path may end in a query.
pub struct Call<'a> {
    pub method: Method,
    pub service: &'a str,
    pub path: &'a str,
    pub body: Option<&'a Value>,
    /// For a download, the size of the object.
    pub object_bytes: Option<u64>,
}

impl<'a> Call<'a> {
    pub fn get(service: &'a str, path: &'a str) -> Self {
        Self { method: Method::GET, service, path, body: None, object_bytes: None }
    }
}

/// `text` as one segment of a path, or one value of a query.
pub fn escaped(text: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
    utf8_percent_encode(text, RESERVED).to_string()
}

impl Api {
    pub(super) fn new(endpoint: ApiEndpoint, metadata: Metadata) -> Self {
        Self { endpoint, metadata, tls_client: OnceLock::new(), token: Mutex::new(None) }
    }

    /// Makes the call, with retries, so it must be safe to repeat.
    pub async fn json<T: DeserializeOwned>(
        &self,
        call: &Call<'_>,
        deadline: Deadline,
    ) -> Result<T, Error> {
        retry(deadline, |limit| async move { self.send(call, limit).await?.json() }).await
    }

    /// One try.
    pub(super) async fn send(&self, call: &Call<'_>, limit: Duration) -> Result<Reply, Error> {
        let url = url(&self.endpoint, call)?;
        let exchange = async {
            match self.send_to(&url, call, limit).await {
                Err(error) if error.status() == Some(401) => {
                    *self.token.lock().await = None;
                    self.send_to(&url, call, limit).await
                }
                outcome => outcome,
            }
        };
        // Boxed, or every caller's future would carry the whole HTTP stack.
        tokio::time::timeout(limit, Box::pin(exchange)).await.unwrap_or(Err(Error::Stalled(limit)))
    }

    async fn send_to(&self, url: &str, call: &Call<'_>, limit: Duration) -> Result<Reply, Error> {
        let token = self.token(limit).await?;
        let mut request = self.client(url)?.request(call.method.clone(), url).bearer_auth(token);
        if let Some(body) = call.body {
            request =
                request.header(header::CONTENT_TYPE, "application/json").body(body.to_string());
        } else if call.method == Method::POST {
            // Google refuses a POST of unstated length.
            request = request.header(header::CONTENT_LENGTH, 0);
        }
        let Some(size) = call.object_bytes else {
            return http::exchange(request, limit, MAX_REPLY_BYTES).await;
        };
        // Else an object stored with this encoding arrives unzipped, and fails its checksum.
        let request = request.header(header::ACCEPT_ENCODING, "gzip");
        http::exchange(request, limit, size.max(MAX_REPLY_BYTES)).await
    }

    fn client(&self, url: &str) -> Result<&Client, Error> {
        if url.starts_with("http://") {
            return Ok(&self.metadata.client);
        }
        match self.tls_client.get() {
            Some(client) => Ok(client),
            None => http::tls_client().map(|client| self.tls_client.get_or_init(|| client)),
        }
    }

    async fn token(&self, limit: Duration) -> Result<String, Error> {
        #[derive(Deserialize)]
        struct Grant {
            access_token: String,
            expires_in: u32,
        }

        let mut cached = self.token.lock().await;
        if let Some((token, _)) = cached.as_ref().filter(|(_, expiry)| Instant::now() < *expiry) {
            return Ok(token.clone());
        }
        let path = "instance/service-accounts/default/token";
        let grant: Grant = match self.metadata.send(Method::GET, path, None, limit).await {
            Ok(reply) => reply.json()?,
            Err(error) if error.is_transient() => return Err(error),
            // Not the server's own status: callers would take its 404 for their resource's.
            Err(error) => {
                let message = format!("this VM has no usable service account ({error})");
                return Err(Error::Status { code: 403, reason: None, message });
            }
        };
        let life = Duration::from_secs(grant.expires_in.saturating_sub(60).into());
        *cached = Some((grant.access_token.clone(), Instant::now() + life));
        Ok(grant.access_token)
    }
}

fn url(endpoint: &ApiEndpoint, call: &Call<'_>) -> Result<String, Error> {
    match endpoint {
        ApiEndpoint::Google => Ok(format!("https://{}.googleapis.com/{}", call.service, call.path)),
        ApiEndpoint::Custom(base) => Ok(format!("{base}/{}", call.path)),
        ApiEndpoint::Unavailable => Err(Error::Impossible(
            "this machine is not on GCE, and MILL_API_ENDPOINT is not set".into(),
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_endpoint_replaces_scheme_and_host() {
        let call = Call::get("storage", "storage/v1/b");
        let google = url(&ApiEndpoint::Google, &call).unwrap();
        assert_eq!(google, "https://storage.googleapis.com/storage/v1/b");
        let custom = url(&ApiEndpoint::Custom("http://127.0.0.1:1".into()), &call).unwrap();
        assert_eq!(custom, "http://127.0.0.1:1/storage/v1/b");
        assert!(url(&ApiEndpoint::Unavailable, &call).is_err());
    }
}
