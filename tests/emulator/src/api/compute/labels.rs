//! Labels, which VMs, disks, images and snapshots have alike.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{invalid, refusal};
use crate::api::policies::url_safe;
use crate::http::{Reply, fingerprint, str_of};

pub type Labels = BTreeMap<String, String>;

/// The `labels` of a resource or a request.
pub fn read(holder: &Value) -> Result<Labels, Reply> {
    let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "_-".contains(c);
    let is_valid = |(key, value): (&String, &String)| {
        key.starts_with(|c: char| c.is_ascii_lowercase())
            && [key, value].iter().all(|text| text.len() < 64 && text.chars().all(is_allowed))
    };
    let given = &holder["labels"];
    let labels = serde_json::from_value::<Option<Labels>>(given.clone()).ok();
    labels
        .map(Option::unwrap_or_default)
        .filter(|labels| labels.iter().all(is_valid))
        .ok_or_else(|| invalid("resource.labels", given, "A label violates format constraints."))
}

/// The fields that show them.
pub fn show(labels: &Labels) -> Value {
    json!({"labels": labels, "labelFingerprint": fingerprint(labels)})
}

/// The labels of a `setLabels`, if its sender had seen the current ones.
pub fn replacement(current: &Labels, request: &Value) -> Result<Labels, Reply> {
    if url_safe(str_of(&request["labelFingerprint"])) != fingerprint(current) {
        let message = "Labels fingerprint either invalid or resource labels have changed";
        return Err(refusal(412, "conditionNotMet", message));
    }
    read(request)
}
