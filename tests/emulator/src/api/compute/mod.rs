//! The Compute API: instances, disks and zone operations.

mod bulk;
mod instances;
mod list;
mod operations;
mod properties;

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::cloud::{Cloud, PROJECT};
use crate::control::Control;
use crate::http::{Answer, Reply, Request};
use crate::limit::Limit;

#[derive(Default)]
pub struct Compute {
    pub disks: BTreeMap<String, PersistentDisk>,
    /// What the API has done to VMs, for whoever runs real ones.
    pub events: Vec<Event>,
    operations: BTreeMap<String, Value>,
    /// The operation that each `requestId` started.
    requests: HashMap<String, String>,
    running_bulk_inserts: usize,
    quotas: HashMap<&'static str, Limit>,
}

/// A disk that VMs can attach by name.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PersistentDisk {
    /// Such as `pd-ssd`.
    #[serde(rename = "type")]
    pub kind: String,
    pub size_gb: u64,
    /// `projects/P/global/images/NAME`.
    pub source_image: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Event {
    /// `created` or `deleting`.
    pub event: &'static str,
    pub name: String,
    pub id: String,
}

pub async fn answer(control: &Control, request: &Request, zone: &str, path: &[&str]) -> Answer {
    admit(&mut control.lock(), request, path)?;
    let body = match (request.method.as_str(), path) {
        ("GET", ["instances"]) => instances::list(&control.lock(), request, zone),
        ("GET", ["instances", key]) => instances::get(&control.lock(), zone, key),
        ("GET", ["instances", key, "getGuestAttributes"]) => {
            instances::guest_attributes(&control.lock(), request, zone, key)
        }
        ("DELETE", ["instances", key]) => {
            operations::once(control, request, |cloud| instances::delete(control, cloud, zone, key))
        }
        ("POST", ["instances", "bulkInsert"]) => {
            operations::once(control, request, |cloud| bulk::insert(control, cloud, request, zone))
        }
        ("GET", ["operations"]) => operations::list(&control.lock(), request),
        ("GET", ["operations", name]) => operations::get(&control.lock(), zone, name),
        ("POST", ["operations", name, "wait"]) => operations::wait(control, zone, name).await,
        ("GET", ["disks", name]) => disk(&control.lock(), zone, name),
        _ => Err(super::no_such_call()),
    }?;
    Ok(Reply::json(&match request.param("fields") {
        Some(fields) => list::select(&body, fields),
        None => body,
    }))
}

fn admit(cloud: &mut Cloud, request: &Request, path: &[&str]) -> Result<(), Reply> {
    let options = &cloud.options;
    let (metric, calls) = match (request.method.as_str(), path) {
        ("GET", _) | (_, ["operations", ..]) => ("Read requests", options.compute_reads),
        _ => ("Queries", options.compute_writes),
    };
    let quota = cloud.compute.quotas.entry(metric).or_default();
    match quota.admit(&[(calls, Duration::from_millis(options.quota_window_ms))]) {
        true => Ok(()),
        false => Err(refusal(
            403,
            "rateLimitExceeded",
            &format!("Quota exceeded for quota metric '{metric}'."),
        )),
    }
}

fn disk(cloud: &Cloud, zone: &str, name: &str) -> Result<Value, Reply> {
    let disk = cloud.compute.disks.get(name).ok_or_else(|| not_found(zone, "disks", name))?;
    let mut shown = json!({
        "kind": "compute#disk",
        "name": name,
        "selfLink": link(zone, "disks", name),
        "sizeGb": disk.size_gb.to_string(),
        "status": "READY",
        "type": link(zone, "diskTypes", &disk.kind),
    });
    if let Some(image) = &disk.source_image {
        shown["sourceImage"] = format!("{API}/{image}").into();
    }
    let users: Vec<_> = cloud.users_of(name).map(|vm| link(zone, "instances", vm)).collect();
    if !users.is_empty() {
        shown["users"] = users.into();
    }
    Ok(shown)
}

const API: &str = "https://www.googleapis.com/compute/v1";

fn resource(zone: &str, collection: &str, name: &str) -> String {
    format!("projects/{PROJECT}/zones/{zone}/{collection}/{name}")
}

fn link(zone: &str, collection: &str, name: &str) -> String {
    format!("{API}/{}", resource(zone, collection, name))
}

/// This API's kind of error, with a reason.
fn refusal(code: u16, reason: &str, message: &str) -> Reply {
    let errors = [json!({"domain": "global", "message": message, "reason": reason})];
    Reply {
        status: code,
        ..Reply::json(&json!({"error": {"code": code, "message": message, "errors": errors}}))
    }
}

fn not_found(zone: &str, collection: &str, name: &str) -> Reply {
    refusal(
        404,
        "notFound",
        &format!("The resource '{}' was not found", resource(zone, collection, name)),
    )
}

fn invalid(field: &str, value: &Value, why: &str) -> Reply {
    let value = value.as_str().map_or_else(|| value.to_string(), Into::into);
    refusal(400, "invalid", &format!("Invalid value for field '{field}': '{value}'. {why}"))
}

/// In Pacific time, as this API writes it.
fn timestamp(time: SystemTime) -> String {
    let local = humantime::format_rfc3339_millis(time - Duration::from_secs(8 * 3600));
    local.to_string().replace('Z', "-08:00")
}
