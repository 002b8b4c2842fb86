//! The project, its regions and zones, their quotas, and metadata as the API takes it.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{catalog_id, invalid, is_unreachable, limits, link, operations, refusal, region_of};
use crate::api::Call;
use crate::api::policies::url_safe;
use crate::cloud::{Cloud, PROJECT, PROJECT_NUMBER};
use crate::http::{Reply, fingerprint, items, str_of};
use crate::iam::THE_PROJECT;

const MAX_KEY: usize = 128;
const MAX_VALUE: usize = 256 << 10;
const MAX_TOTAL: usize = 512 << 10;

type Attributes = BTreeMap<String, String>;

pub fn get(cloud: &Cloud, call: &Call) -> Result<Value, Reply> {
    let (name, self_link) = (call.route.name(), link(&call.route.resource()));
    Ok(match call.route.collection() {
        "zones" => json!({
            "kind": "compute#zone",
            "id": catalog_id(name),
            "name": name,
            "status": if is_unreachable(cloud, name) { "DOWN" } else { "UP" },
            "region": link(&format!("regions/{}", region_of(name))),
            "selfLink": self_link,
        }),
        "regions" => {
            json!({"kind": "compute#region", "id": catalog_id(name), "name": name, "status": "UP", "quotas": quotas(cloud, false), "selfLink": self_link})
        }
        _ => json!({
            "kind": "compute#project",
            "id": PROJECT_NUMBER.to_string(),
            "name": PROJECT,
            "commonInstanceMetadata": show_metadata(cloud.project_attributes()),
            "quotas": quotas(cloud, true),
            "selfLink": self_link,
        }),
    })
}

fn quotas(cloud: &Cloud, global: bool) -> Value {
    let usage = limits::quota_usage(cloud);
    let show = |(metric, limit): (String, usize)| json!({"limit": limit as f64, "usage": usage.get(&metric).copied().unwrap_or(0) as f64, "metric": metric});
    limits::quota_limits(cloud)
        .into_iter()
        .filter(|(metric, _)| metric.ends_with("_ALL_REGIONS") == global)
        .map(show)
        .collect()
}

pub fn set_metadata(cloud: &mut Cloud, call: &Call) -> Result<String, Reply> {
    call.require(cloud, "iam.serviceAccounts.actAs", THE_PROJECT)?;
    *cloud.project_attributes_mut() =
        replacement(cloud.project_attributes(), &call.request.object()?)?;
    Ok(operations::run(cloud, call, THE_PROJECT, |_| ()))
}

pub fn show_metadata(attributes: &Attributes) -> Value {
    let mut shown = json!({"kind": "compute#metadata", "fingerprint": fingerprint(attributes)});
    if !attributes.is_empty() {
        shown["items"] =
            attributes.iter().map(|(key, value)| json!({"key": key, "value": value})).collect();
    }
    shown
}

/// The new attributes, if the sender had seen the current ones.
pub fn replacement(current: &Attributes, metadata: &Value) -> Result<Attributes, Reply> {
    if url_safe(str_of(&metadata["fingerprint"])) != fingerprint(current) {
        return Err(refusal(
            412,
            "conditionNotMet",
            "Supplied fingerprint does not match current metadata fingerprint.",
        ));
    }
    read_metadata(metadata)
}

pub fn read_metadata(metadata: &Value) -> Result<Attributes, Reply> {
    let (mut attributes, mut total) = (Attributes::new(), 0);
    for item in items(&metadata["items"]) {
        let (key, value) = (str_of(&item["key"]), str_of(&item["value"]));
        let refuse = |why| Err(invalid("resource.metadata", &item["key"], why));
        total += key.len() + value.len();
        if !(1..=MAX_KEY).contains(&key.len())
            || !key.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
        {
            return refuse("A key must match [a-zA-Z0-9-_]{1,128}.");
        }
        if value.len() > MAX_VALUE || total >= MAX_TOTAL {
            return refuse("A value may have 256 KiB, and all entries together 512 KiB.");
        }
        if attributes.insert(key.into(), value.into()).is_some() {
            return refuse("Metadata has duplicate keys.");
        }
    }
    Ok(attributes)
}
