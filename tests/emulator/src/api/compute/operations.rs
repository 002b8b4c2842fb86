//! Zone operations, and repeated requests.

use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use super::list::Filter;
use super::{invalid, link, not_found, timestamp};
use crate::api::page;
use crate::cloud::Cloud;
use crate::control::Control;
use crate::http::{Reply, Request};

/// Runs `begin`, which gives an operation's name, unless this `requestId` has begun one already.
pub fn once(
    control: &Control,
    request: &Request,
    begin: impl FnOnce(&mut Cloud) -> Result<String, Reply>,
) -> Result<Value, Reply> {
    let id = request.param("requestId");
    if let Some(id) = id.filter(|id| !is_uuid(id)) {
        return Err(invalid("requestId", &id.into(), "Must be a valid UUID."));
    }
    control.change(|cloud| {
        let name = match id.and_then(|id| cloud.compute.requests.get(id)) {
            Some(name) => name.clone(),
            None => begin(cloud)?,
        };
        if let Some(id) = id {
            update(cloud, &name, json!({"clientOperationId": id}));
            cloud.compute.requests.insert(id.into(), name.clone());
        }
        Ok(cloud.compute.operations[&name].clone())
    })
}

fn is_uuid(id: &str) -> bool {
    id.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && id.chars().all(|c| c == '-' || c.is_ascii_hexdigit())
        && id.chars().any(|c| !"0-".contains(c))
}

pub fn start(cloud: &mut Cloud, zone: &str, kind: &str, fields: Value) -> String {
    let id = cloud.next_id();
    let name = format!("operation-{id}");
    let now = timestamp(SystemTime::now());
    let operation = json!({
        "kind": "compute#operation",
        "id": id.to_string(),
        "name": name,
        "operationType": kind,
        "status": "RUNNING",
        "progress": 0,
        "insertTime": now,
        "startTime": now,
        "selfLink": link(zone, "operations", &name),
    });
    cloud.compute.operations.insert(name.clone(), operation);
    update(cloud, &name, fields);
    name
}

pub fn finish(cloud: &mut Cloud, name: &str, fields: Value) {
    update(
        cloud,
        name,
        json!({"status": "DONE", "progress": 100, "endTime": timestamp(SystemTime::now())}),
    );
    update(cloud, name, fields);
}

fn update(cloud: &mut Cloud, name: &str, fields: Value) {
    if let (Some(Value::Object(operation)), Value::Object(fields)) =
        (cloud.compute.operations.get_mut(name), fields)
    {
        operation.extend(fields);
    }
}

pub fn get(cloud: &Cloud, zone: &str, name: &str) -> Result<Value, Reply> {
    cloud.compute.operations.get(name).cloned().ok_or_else(|| not_found(zone, "operations", name))
}

pub async fn wait(control: &Control, zone: &str, name: &str) -> Result<Value, Reply> {
    let longest = Duration::from_millis(control.lock().options.operation_wait_ms);
    let is_running =
        |cloud: &Cloud| cloud.compute.operations.get(name).is_some_and(|op| op["status"] != "DONE");
    let _ =
        tokio::time::timeout(longest, control.until(|cloud| (!is_running(cloud)).then_some(())))
            .await;
    get(&control.lock(), zone, name)
}

pub fn list(cloud: &Cloud, request: &Request) -> Result<Value, Reply> {
    let filter = Filter::of(request)?;
    let entries = cloud.compute.operations.iter().filter(|(_, operation)| filter.passes(operation));
    let mut page =
        page(&cloud.options, request, ("maxResults", "items"), entries, |_, operation| {
            operation.clone()
        });
    page["kind"] = "compute#operationList".into();
    Ok(page)
}
