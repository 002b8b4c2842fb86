//! The GPU models.

use serde_json::{Value, json};

use super::{catalog_id, is_offered, link, name_in, not_found};
use crate::api::Call;
use crate::cloud::Cloud;
use crate::http::Reply;

/// A model, and the most of it that one VM can have.
const MODELS: [(&str, u64); 9] = [
    ("nvidia-a100-80gb", 8),
    ("nvidia-h100-80gb", 8),
    ("nvidia-h100-mega-80gb", 8),
    ("nvidia-l4", 8),
    ("nvidia-tesla-a100", 16),
    ("nvidia-tesla-p100", 4),
    ("nvidia-tesla-p4", 4),
    ("nvidia-tesla-t4", 4),
    ("nvidia-tesla-v100", 8),
];

/// None if there is no such model, or it is not on offer.
pub fn most_per_vm(cloud: &Cloud, model: &str) -> Option<u64> {
    MODELS.iter().find(|known| known.0 == model && is_offered(cloud, model)).map(|known| known.1)
}

pub fn get(cloud: &Cloud, call: &Call) -> Result<Value, Reply> {
    let (path, model) = (call.route.resource(), call.route.name());
    Ok(json!({
        "kind": "compute#acceleratorType",
        "id": catalog_id(model),
        "name": model,
        "zone": name_in(&call.route.scope),
        "maximumCardsPerInstance": most_per_vm(cloud, model).ok_or_else(|| not_found(&path))?,
        "selfLink": link(&path),
    }))
}
