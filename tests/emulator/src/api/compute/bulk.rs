//! `bulkInsert`, and the ways in which it falls short.

use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use super::{Event, invalid, link, operations, properties, refusal, resource};
use crate::api::waiters::is_rfc1035;
use crate::cloud::{Cloud, PROJECT};
use crate::control::Control;
use crate::http::{Reply, Request};
use crate::vm::Vm;

const MAX_COUNT: usize = 5000;
const MAX_RUNNING: usize = 10;
const BALANCED_DISK_READERS: usize = 10;

/// Why a VM can't be made: as a refusal up front, or in an operation.
#[derive(Clone)]
struct Shortfall {
    status: u16,
    reason: &'static str,
    code: &'static str,
    message: String,
}

impl Shortfall {
    fn entry(&self) -> Value {
        json!({"code": self.code, "message": self.message})
    }
}

pub fn insert(
    control: &Control,
    cloud: &mut Cloud,
    request: &Request,
    zone: &str,
) -> Result<String, Reply> {
    let body: Value = request.json()?;
    let (mut names, minimum) = names_and_minimum(&body)?;
    let spec = properties::read(cloud, zone, &body["instanceProperties"])?;
    if cloud.compute.running_bulk_inserts >= MAX_RUNNING {
        return Err(refusal(403, "rateLimitExceeded", "Too many bulk operations are running."));
    }

    let count = names.len();
    let taken = names.extract_if(.., |name| cloud.machines.contains_key(name));
    let mut failed: Vec<_> = taken.map(|name| (already_exists(zone, &name), name)).collect();
    let any_taken = !failed.is_empty();
    if let Some((room, shortfall)) = limits(cloud, &spec).into_iter().min_by_key(|limit| limit.0) {
        failed.extend(names.drain(room.min(names.len())..).map(|name| (shortfall.clone(), name)));
    }
    let fatal = failed.first().map(|(shortfall, _)| shortfall.clone());
    let fatal = fatal
        .filter(|_| names.len() < minimum || (any_taken && cloud.options.bulk_refuses_up_front));
    if let Some(shortfall) = fatal.as_ref().filter(|_| cloud.options.bulk_refuses_up_front) {
        return Err(refusal(shortfall.status, shortfall.reason, &shortfall.message));
    }

    let group = cloud.next_id().to_string();
    let operation =
        operations::start(cloud, zone, "bulkInsert", json!({"operationGroupId": group}));
    let mut outcome = json!({});
    if let Some(shortfall) = fatal {
        names.clear();
        let message = format!("Requested minimum count of {minimum} VMs could not be created.");
        let errors =
            [json!({"code": "VM_MIN_COUNT_NOT_REACHED", "message": message}), shortfall.entry()];
        outcome = json!({"error": {"errors": errors}, "httpErrorStatusCode": shortfall.status});
    }
    // After a partial success, only these tell why the rest failed.
    for (shortfall, name) in failed {
        let target =
            json!({"operationGroupId": group, "targetLink": link(zone, "instances", &name)});
        let insert = operations::start(cloud, zone, "insert", target);
        operations::finish(cloud, &insert, json!({"error": {"errors": [shortfall.entry()]}}));
    }
    let status = json!({"status": "DONE", "targetVmCount": count, "createdVmCount": names.len(), "failedToCreateVmCount": count - names.len()});
    outcome["instancesBulkInsertOperationMetadata"]["perLocationStatus"][format!("zones/{zone}")] =
        status;
    provision(control, cloud, &spec, names, (operation.clone(), outcome));
    Ok(operation)
}

/// Adds the VMs now, and a little later starts them and finishes the operation.
fn provision(
    control: &Control,
    cloud: &mut Cloud,
    spec: &Vm,
    names: Vec<String>,
    (operation, outcome): (String, Value),
) {
    for name in &names {
        let machine = cloud.add_machine(Vm { name: name.clone(), ..spec.clone() });
        (machine.status, machine.started) = ("PROVISIONING".into(), None);
        let id = machine.id.to_string();
        cloud.compute.events.push(Event { event: "created", name: name.clone(), id });
    }
    cloud.compute.running_bulk_inserts += 1;
    let (control, delay) = (control.clone(), Duration::from_millis(cloud.options.create_ms));
    tokio::spawn(async move {
        tokio::time::sleep(delay).await;
        control.change(|cloud| {
            for name in &names {
                if let Some(machine) =
                    cloud.machines.get_mut(name).filter(|machine| machine.status == "PROVISIONING")
                {
                    machine.start(SystemTime::now());
                }
            }
            cloud.compute.running_bulk_inserts -= 1;
            operations::finish(cloud, &operation, outcome);
        });
    });
}

fn names_and_minimum(body: &Value) -> Result<(Vec<String>, usize), Reply> {
    let number = |field: &str| body[field].as_str().and_then(|text| text.parse::<usize>().ok());
    let names: Vec<_> = body["perInstanceProperties"]
        .as_object()
        .into_iter()
        .flat_map(|map| map.keys().cloned())
        .collect();
    if number("count") != Some(names.len()) || !(1..=MAX_COUNT).contains(&names.len()) {
        return Err(invalid(
            "resource.count",
            &body["count"],
            "Must be the number of names, from 1 to 5000.",
        ));
    }
    if let Some(name) = names.iter().find(|name| !is_rfc1035(name)) {
        return Err(invalid(
            "resource.perInstanceProperties",
            &name.as_str().into(),
            "Must be an RFC 1035 name.",
        ));
    }
    let minimum = number("minCount").unwrap_or(names.len());
    Ok((names, minimum))
}

fn already_exists(zone: &str, name: &str) -> Shortfall {
    let message = format!("The resource '{}' already exists", resource(zone, "instances", name));
    Shortfall { status: 409, reason: "alreadyExists", code: "RESOURCE_ALREADY_EXISTS", message }
}

/// How many more such VMs each limit allows.
fn limits(cloud: &Cloud, spec: &Vm) -> Vec<(usize, Shortfall)> {
    let mut limits = Vec::new();
    let alike = cloud
        .machines
        .values()
        .filter(|machine| machine.spec.machine_type == spec.machine_type)
        .count();
    if let Some(stock) = cloud.options.stock.get(&spec.machine_type) {
        let message = format!(
            "The zone 'projects/{PROJECT}/zones/{}' does not have enough resources available to fulfill the request.",
            spec.zone
        );
        let shortfall = Shortfall {
            status: 503,
            reason: "insufficientCapacity",
            code: "ZONE_RESOURCE_POOL_EXHAUSTED",
            message,
        };
        limits.push((stock.saturating_sub(alike), shortfall));
    }
    if let Some(quota) = cloud.options.instance_quota {
        let message =
            format!("Quota 'INSTANCES' exceeded.  Limit: {quota}.0 in region us-central1.");
        let shortfall =
            Shortfall { status: 403, reason: "quotaExceeded", code: "QUOTA_EXCEEDED", message };
        limits.push((quota.saturating_sub(cloud.machines.len()), shortfall));
    }
    for name in spec.disks.iter().filter_map(|disk| disk.source.as_ref()) {
        if cloud.compute.disks.get(name).is_some_and(|disk| disk.kind == "pd-balanced") {
            let message =
                format!("The disk '{name}' is attached to as many instances as its type allows.");
            let shortfall = Shortfall {
                status: 400,
                reason: "resourceInUseByAnotherResource",
                code: "RESOURCE_IN_USE_BY_ANOTHER_RESOURCE",
                message,
            };
            limits.push((
                BALANCED_DISK_READERS.saturating_sub(cloud.users_of(name).count()),
                shortfall,
            ));
        }
    }
    limits
}
