//! Lists, which come in pages.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::{Compute, Instance, SERVICE};
use crate::api::{Call, escaped};
use crate::{Deadline, Error};

/// Google filters as it reads, so a page can take far longer than any other call.
const PAGE_LIMIT: Duration = Duration::from_secs(60);
/// A million entries, at Google's 500 a page.
const MAX_PAGES: usize = 2000;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page<T> {
    /// Required, so that no other JSON passes for an empty list.
    #[serde(rename = "kind")]
    _kind: IgnoredAny,
    items: Option<T>,
    next_page_token: Option<String>,
}

impl Compute<'_> {
    /// The VMs in this zone whose whole names match the regular expression `pattern`.
    pub async fn instances(
        &self,
        pattern: &str,
        deadline: Deadline,
    ) -> Result<Vec<Instance>, Error> {
        self.list("instances", &name_filter(pattern), Instance::FIELDS, deadline).await
    }

    /// As [`Self::instances`], in all zones of the project. It fails if one is out of reach.
    pub async fn instances_in_any_zone(
        &self,
        pattern: &str,
        deadline: Deadline,
    ) -> Result<Vec<Instance>, Error> {
        #[derive(Deserialize)]
        struct Zone {
            #[serde(default)]
            instances: Vec<Instance>,
        }

        let path = format!("compute/v1/projects/{}/aggregated/instances?", self.project);
        let items = format!("items/*/instances({})", Instance::FIELDS);
        let pages: Vec<BTreeMap<String, Zone>> =
            self.pages(&path, &name_filter(pattern), &items, deadline).await?;
        Ok(pages.into_iter().flatten().flat_map(|(_, zone)| zone.instances).collect())
    }

    /// The whole list, or an error.
    pub(super) async fn list<T: DeserializeOwned>(
        &self,
        collection: &str,
        filter: &str,
        fields: &str,
        deadline: Deadline,
    ) -> Result<Vec<T>, Error> {
        let (path, items) = (self.path(&format!("{collection}?")), format!("items({fields})"));
        let pages: Vec<Vec<T>> = self.pages(&path, filter, &items, deadline).await?;
        Ok(pages.into_iter().flatten().collect())
    }

    /// The `items` of each page. `path` ends where the next parameter of its query can follow.
    async fn pages<T: DeserializeOwned>(
        &self,
        path: &str,
        filter: &str,
        items: &str,
        deadline: Deadline,
    ) -> Result<Vec<T>, Error> {
        let fields = escaped(&format!("kind,nextPageToken,{items}"));
        let first = format!("{path}filter={}&fields={fields}", escaped(filter));
        let (mut path, mut pages) = (first.clone(), Vec::new());
        for _ in 0..MAX_PAGES {
            let deadline = deadline.renewed().each_try(PAGE_LIMIT);
            let page: Page<T> = self.api.json(&Call::get(SERVICE, &path), deadline).await?;
            pages.extend(page.items);
            match page.next_page_token.filter(|token| !token.is_empty()) {
                Some(token) => path = format!("{first}&pageToken={}", escaped(&token)),
                None => return Ok(pages),
            }
        }
        Err(Error::Impossible("the list does not end".into()))
    }
}

fn name_filter(pattern: &str) -> String {
    format!("name eq \"{pattern}\"")
}
