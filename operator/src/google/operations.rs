//! Changes that Google carries out after it has answered.

use std::collections::BTreeSet;
use std::time::Duration;

use futures_util::future::try_join_all;
use mill_gce::compute::{Operation, request_id};
use mill_gce::{Deadline, Error};
use serde_json::{Value, json};

use super::json::text;
use super::{Google, Method, Url, repeat_while};

/// The first snapshot of a large disk is the slowest.
const OPERATION_TIMEOUT: Duration = Duration::from_secs(4 * 3600);
const ENABLING_TIMEOUT: Duration = Duration::from_secs(600);

impl Google {
    /// Makes a change in any API, and returns when it is complete.
    pub async fn change(
        &self,
        method: Method,
        url: &Url,
        body: Option<&Value>,
    ) -> Result<(), Error> {
        if url.service != "compute" {
            return self.call(method, url, body).await.map(drop);
        }
        let is_busy = |error: &Error| {
            matches!(error.reason(), Some("resourceNotReady" | "RESOURCE_NOT_READY"))
        };
        repeat_while(is_busy, async || {
            let url = url.clone().query("requestId", &request_id());
            self.finish(self.call(method.clone(), &url, body).await?).await?.into_result()
        })
        .await
    }

    /// Waits for the Compute operations in `scopes` that are running and that `matters` picks.
    pub async fn settle(
        &self,
        scopes: &[String],
        matters: impl Fn(&Value) -> bool,
    ) -> Result<(), Error> {
        let running = try_join_all(scopes.iter().map(async |scope| {
            let url = Url::new("compute", scope).below("operations");
            self.list(&url.query("filter", "status != DONE"), "items").await
        }));
        for operation in running.await?.into_iter().flatten().filter(matters) {
            self.finish(operation).await?;
        }
        Ok(())
    }

    async fn finish(&self, operation: Value) -> Result<Operation, Error> {
        let operation: Operation = serde_json::from_value(operation)
            .map_err(|_| Error::Impossible("the reply is no operation".into()))?;
        operation.finish(&self.api, Deadline::after(OPERATION_TIMEOUT)).await
    }

    pub async fn enable(&self, project: &str, apis: &BTreeSet<String>) -> Result<(), Error> {
        let url = Url::new("serviceusage", &format!("projects/{project}/services"));
        let body = json!({"serviceIds": apis});
        let mut operation =
            self.call(Method::POST, &url.method("batchEnable"), Some(&body)).await?;
        let url = Url::new("serviceusage", text(&operation["name"]));
        let end = Deadline::after(ENABLING_TIMEOUT);
        while operation["done"] != true {
            if end.remaining().is_zero() {
                return Err(Error::Impossible("Google did not finish in time".into()));
            }
            let pause = tokio::time::sleep(Duration::from_secs(1));
            operation = self.call(Method::GET, &url, None).await?;
            if operation["done"] != true {
                pause.await;
            }
        }
        self.has_enabled_apis.set(true);
        match operation["error"]["message"].as_str() {
            Some(message) => {
                Err(Error::Status { code: 400, reason: None, message: message.into() })
            }
            None => Ok(()),
        }
    }
}
