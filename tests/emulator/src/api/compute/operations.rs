//! Operations, and repeated requests.

use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use super::{invalid, link, lists, name_in, not_found, timestamp};
use crate::api::Call;
use crate::cloud::Cloud;
use crate::http::{Reply, merge, str_of};

/// Runs `begin`, which starts an operation, unless this `requestId` has started one already.
pub fn once(
    cloud: &mut Cloud,
    call: &Call,
    begin: impl FnOnce(&mut Cloud, &Call) -> Result<String, Reply>,
) -> Result<Value, Reply> {
    let id = call.request.param("requestId");
    if let Some(id) = id.filter(|id| !is_uuid(id)) {
        return Err(invalid("requestId", &id.into(), "Must be a valid UUID."));
    }
    let operation = match id.and_then(|id| cloud.compute.requests.get(id)) {
        Some(operation) => operation.clone(),
        None => begin(cloud, call)?,
    };
    if let Some(id) = id {
        update(cloud, &operation, json!({"clientOperationId": id}));
        cloud.compute.requests.insert(id.into(), operation.clone());
    }
    get(cloud, &operation)
}

fn is_uuid(id: &str) -> bool {
    id.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && id.chars().all(|c| c == '-' || c.is_ascii_hexdigit())
        && id.chars().any(|c| !"0-".contains(c))
}

/// Starts an operation on the resource at `target`, and returns the operation's path.
pub fn start(cloud: &mut Cloud, call: &Call, kind: &str, target: &str, at: SystemTime) -> String {
    let id = cloud.next_id();
    let scope = if call.route.scope.is_empty() { "global" } else { &call.route.scope };
    let (path, at) = (format!("{scope}/operations/operation-{id}"), timestamp(at));
    let mut operation = json!({
        "kind": "compute#operation",
        "id": id.to_string(),
        "name": name_in(&path),
        "operationType": kind,
        "targetLink": link(target),
        "status": "RUNNING",
        "user": call.caller.email(),
        "progress": 0,
        "creationTimestamp": at,
        "insertTime": at,
        "startTime": at,
        "selfLink": link(&path),
    });
    if let Some((kind, _)) = scope.split_once("s/") {
        operation[kind] = link(scope).into();
    }
    cloud.compute.operations.insert(path.clone(), operation);
    path
}

/// Starts the call's operation, which takes the usual time and then does `effect`.
pub fn run(
    cloud: &mut Cloud,
    call: &Call,
    target: &str,
    effect: impl FnOnce(&mut Cloud) + Send + 'static,
) -> String {
    let operation = start(cloud, call, call.route.verb(), target, SystemTime::now());
    let time = cloud.draw(cloud.options.operation_ms, &call.caller.name, "operation");
    let finished = operation.clone();
    later(call, time, move |cloud| {
        effect(cloud);
        finish(cloud, &finished, Value::Null);
    });
    operation
}

/// How long creating, starting, stopping or deleting VMs takes this time.
pub fn vm_time(cloud: &mut Cloud, call: &Call, fixed_ms: u64) -> Duration {
    cloud.options.scaled(fixed_ms)
        + cloud.draw(cloud.options.vm_operation_ms, &call.caller.name, "VM operation")
}

pub fn later(call: &Call, time: Duration, change: impl FnOnce(&mut Cloud) + Send + 'static) {
    let control = call.control.clone();
    tokio::spawn(async move {
        tokio::time::sleep(time).await;
        control.change(change);
    });
}

pub fn finish(cloud: &mut Cloud, operation: &str, outcome: Value) {
    let end = timestamp(SystemTime::now());
    update(cloud, operation, json!({"status": "DONE", "progress": 100, "endTime": end}));
    update(cloud, operation, outcome);
}

pub fn update(cloud: &mut Cloud, operation: &str, fields: Value) {
    if let Some(operation) = cloud.compute.operations.get_mut(operation) {
        merge(operation, fields);
    }
}

pub fn get(cloud: &Cloud, path: &str) -> Result<Value, Reply> {
    cloud.compute.operations.get(path).cloned().ok_or_else(|| not_found(path))
}

/// Returns when the call's operation is done, or when `wait` has blocked for as long as it may.
pub async fn wait(call: &Call<'_>) {
    let longest = {
        let options = &call.control.lock().options;
        options.scaled(options.operation_wait_ms)
    };
    let path = call.route.resource();
    let is_running = |cloud: &Cloud| {
        cloud.compute.operations.get(&path).is_some_and(|op| str_of(&op["status"]) != "DONE")
    };
    let done = call.control.until(|cloud| (!is_running(cloud)).then_some(()));
    let _ = tokio::time::timeout(longest, done).await;
}

pub fn list(cloud: &Cloud, call: &Call) -> Result<Value, Reply> {
    let prefix = format!("{}/", call.route.scope);
    let own = cloud.compute.operations.iter().filter(|(path, _)| path.starts_with(&prefix));
    lists::list(cloud, call, "operation", own.map(|entry| entry.1))
}
