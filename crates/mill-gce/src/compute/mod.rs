//! The Compute API, in one zone of one project.

mod instance;
mod operation;

use mill_core::formats::summary::{self, Summary};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

pub use instance::{Disk, Instance};
use operation::Operation;

use crate::Api;
use crate::Deadline;
use crate::Error;
use crate::Explain;
use crate::api::{Call, Method, escaped};
use crate::retry::retry;

const SERVICE: &str = "compute";
/// A million entries, at Google's 500 a page.
const MAX_PAGES: usize = 2000;

pub struct Compute<'a> {
    api: &'a Api,
    base: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page<T> {
    /// Required, so that no other JSON passes for an empty list.
    #[serde(rename = "kind")]
    _kind: IgnoredAny,
    #[serde(default = "Vec::new")]
    items: Vec<T>,
    next_page_token: Option<String>,
}

impl<'a> Compute<'a> {
    pub fn new(api: &'a Api, project: &str, zone: &str) -> Self {
        Self { api, base: format!("compute/v1/projects/{project}/zones/{zone}") }
    }

    pub async fn instance(
        &self,
        name: &str,
        deadline: Deadline,
    ) -> Result<Option<Instance>, Error> {
        let path = format!("instances/{}?fields={}", escaped(name), escaped(Instance::FIELDS));
        self.get(&path, deadline).await.if_found()
    }

    /// Every VM whose name starts with `prefix`, which must be plain in a regular expression.
    pub async fn instances(
        &self,
        prefix: &str,
        deadline: Deadline,
    ) -> Result<Vec<Instance>, Error> {
        self.list("instances", &format!("name eq \"{prefix}.*\""), Instance::FIELDS, deadline).await
    }

    /// What the VM last published of itself. `None` if it has not, or doesn't exist.
    pub async fn summary(&self, name: &str, deadline: Deadline) -> Result<Option<Summary>, Error> {
        #[derive(Default, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        struct Reply {
            query_value: Entries,
        }
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Entries {
            items: Vec<Entry>,
        }
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Entry {
            namespace: String,
            key: String,
            value: String,
        }

        let path = format!("instances/{}/getGuestAttributes?queryPath=", escaped(name));
        let reply: Reply = self.get(&path, deadline).await.if_found()?.unwrap_or_default();
        let is_summary = |entry: &&Entry| {
            summary::ATTRIBUTE.split_once('/') == Some((&entry.namespace, &entry.key))
        };
        let entry = reply.query_value.items.iter().find(is_summary);
        Ok(entry.and_then(|entry| serde_json::from_str(&entry.value).ok()))
    }

    pub async fn disk(&self, name: &str, deadline: Deadline) -> Result<Disk, Error> {
        self.get(&format!("disks/{}", escaped(name)), deadline).await
    }

    /// Begins to delete a VM; one that is gone is fine. It goes by id, which no later VM of the
    /// same name has, so a request that arrives late or twice can do no harm.
    pub async fn delete(&self, vm: &Instance, deadline: Deadline) -> Result<(), Error> {
        let path =
            &format!("{}/instances/{}?requestId={}", self.base, escaped(&vm.id), request_id());
        let call = &Call { method: Method::DELETE, ..Call::get(SERVICE, path) };
        let attempt = |limit| async move {
            match self.api.send(call, limit).await {
                Err(Error::Status { reason: Some(reason), message, .. })
                    if reason == "resourceNotReady" =>
                {
                    Err(Error::Transient(message))
                }
                outcome => outcome?.json::<Operation>(),
            }
        };
        retry(deadline, attempt).await.if_found().map(drop)
    }

    async fn get<T: DeserializeOwned>(&self, path: &str, deadline: Deadline) -> Result<T, Error> {
        self.api.json(&Call::get(SERVICE, &format!("{}/{path}", self.base)), deadline).await
    }

    /// The whole list, or an error.
    async fn list<T: DeserializeOwned>(
        &self,
        collection: &str,
        filter: &str,
        fields: &str,
        deadline: Deadline,
    ) -> Result<Vec<T>, Error> {
        let fields = escaped(&format!("kind,nextPageToken,items({fields})"));
        let first = format!("{collection}?filter={}&fields={fields}", escaped(filter));
        let (mut path, mut items) = (first.clone(), Vec::new());
        for _ in 0..MAX_PAGES {
            let page: Page<T> = self.get(&path, deadline).await?;
            items.extend(page.items);
            match page.next_page_token.filter(|token| !token.is_empty()) {
                Some(token) => path = format!("{first}&pageToken={}", escaped(&token)),
                None => return Ok(items),
            }
        }
        Err(Error::Impossible(format!("the list of {collection} does not end")))
    }
}

/// A random UUID. Google carries out a request once, however often it is sent with the same one.
fn request_id() -> String {
    uuid::Builder::from_random_bytes(fastrand::u128(..).to_le_bytes()).into_uuid().to_string()
}
