//! Guest attributes, named `namespace/key`. Google allows a VM ten requests a minute.

use reqwest::Method;

use crate::Deadline;
use crate::Error;
use crate::Explain;
use crate::Metadata;
use crate::retry::retry;

impl Metadata {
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
            match self.send(method.clone(), path, value, limit).await {
                // Nothing else would show that a write never reached the server.
                Ok(reply) if reply.body.trim_ascii_start().starts_with(b"<") => {
                    Err(Error::Transient("the reply is a web page".into()))
                }
                Ok(reply) => Ok(mill_core::text::decode(&reply.body).into_owned()),
                // This endpoint's rate limit shows as 503 too.
                Err(Error::Status { code: 503, message, .. }) => Err(Error::Throttled(message)),
                Err(error) => Err(error),
            }
        };
        retry(deadline, call).await
    }
}
