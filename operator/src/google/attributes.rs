//! The metadata of the project or of a VM, which is written whole and guarded by a fingerprint.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use mill_gce::Explain;
use serde_json::{Value, json};

use super::json::{items, text};
use super::{Google, Method};
use crate::layout::{Kind, Layout, Resource};

const MAX_COLLISIONS: usize = 20;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Attributes(pub BTreeMap<String, String>);

impl Attributes {
    pub fn read(metadata: &Value) -> Self {
        let pair = |item: &Value| (text(&item["key"]).into(), text(&item["value"]).into());
        Self(items(&metadata["items"]).map(pair).collect())
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str)
    }

    /// `None` removes the key.
    pub fn set(&mut self, key: &str, value: Option<String>) {
        match value {
            Some(value) => self.0.insert(key.into(), value),
            None => self.0.remove(key),
        };
    }

    pub fn to_json(&self) -> Value {
        let items: Vec<_> =
            self.0.iter().map(|(key, value)| json!({"key": key, "value": value})).collect();
        json!({"items": items})
    }
}

impl Google {
    /// Applies `edit` to what is there now, again if someone else writes first.
    pub async fn edit_attributes(
        &self,
        layout: &Layout,
        owner: &Resource,
        edit: impl Fn(&mut Attributes) -> Result<()>,
    ) -> Result<()> {
        let (field, method, _turn) = match owner.kind {
            Kind::Machine => ("metadata", "setMetadata", None),
            _ => (
                "commonInstanceMetadata",
                "setCommonInstanceMetadata",
                Some(self.metadata_turn.lock().await),
            ),
        };
        let url = layout.url(owner);
        for _ in 0..MAX_COLLISIONS {
            let found = self.call(Method::GET, &url, None).await.explain("read the metadata")?;
            let old = Attributes::read(&found[field]);
            let mut new = old.clone();
            edit(&mut new)?;
            if new == old {
                return Ok(());
            }
            let mut body = new.to_json();
            body["fingerprint"] = found[field]["fingerprint"].clone();
            match self.change(Method::POST, &url.clone().method(method), Some(&body)).await {
                Err(error) if error.status() == Some(412) => {}
                outcome => return outcome.explain("write the metadata"),
            }
        }
        bail!("someone else keeps changing the metadata")
    }
}
