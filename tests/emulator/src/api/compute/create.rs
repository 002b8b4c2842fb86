//! Creating VMs: `insert`, and `bulkInsert`, which may make only some.

use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use super::limits::{self, Shortfall};
use super::properties::{self, Order};
use super::{
    already_exists, check_name, instances, invalid, networks, operations, refusal, resources,
    timestamp,
};
use crate::api::Call;
use crate::cloud::Cloud;
use crate::http::{Reply, number};
use crate::iam::THE_PROJECT;
use crate::vm::Vm;

const MAX_COUNT: usize = 5000;
const MAX_RUNNING: usize = 10;
/// The resolution of the API's timestamps.
const TICK: Duration = Duration::from_millis(1);

fn path(call: &Call, name: &str) -> String {
    format!("{}/instances/{name}", call.route.scope)
}

pub fn one(cloud: &mut Cloud, call: &Call) -> Result<String, Reply> {
    let body = call.request.object()?;
    let name = check_name("resource.name", &body["name"])?;
    if cloud.machines.get(name).is_some() {
        return Err(already_exists(&path(call, name)));
    }
    let order = properties::read(cloud, call, "resource", &body, 1)?;
    let mut disks = order.new_disks.iter().map(|(index, disk)| disk_path(call, name, *index, disk));
    if let Some(disk) = disks.find(|disk| resources::find(cloud, disk).is_some()) {
        return Err(already_exists(&disk));
    }
    let shortfall = limits::room(cloud, call, &order).filter(|(room, _)| *room == 0);
    let operation = operations::start(cloud, call, "insert", &path(call, name), SystemTime::now());
    let (ids, outcome) = match shortfall {
        Some((_, shortfall)) => (Vec::new(), shortfall.outcome()),
        None => (provision(cloud, call, &order, &[name.into()]), Value::Null),
    };
    if let [id] = ids[..] {
        operations::update(cloud, &operation, json!({"targetId": id.to_string()}));
    }
    let (time, finished) =
        (operations::vm_time(cloud, call, cloud.options.create_ms), operation.clone());
    operations::later(call, time, move |cloud| {
        power_on(cloud, &ids);
        operations::finish(cloud, &finished, outcome);
    });
    Ok(operation)
}

pub fn many(cloud: &mut Cloud, call: &Call) -> Result<String, Reply> {
    let body = call.request.object()?;
    let (mut names, minimum) = names_and_minimum(&body)?;
    let count = names.len();
    let order = properties::read(
        cloud,
        call,
        "resource.instanceProperties",
        &body["instanceProperties"],
        count,
    )?;
    if cloud.compute.running_bulk_inserts >= MAX_RUNNING {
        return Err(refusal(403, "rateLimitExceeded", "Too many bulk operations are running."));
    }

    let taken = names.extract_if(.., |name| cloud.machines.get(name).is_some());
    let mut failed: Vec<_> =
        taken.map(|name| (Shortfall::name_in_use(&path(call, &name)), name)).collect();
    let refuses_all = cloud.options.bulk_refuses_up_front && !failed.is_empty();
    if let Some((room, shortfall)) = limits::room(cloud, call, &order) {
        failed.extend(names.drain(room.min(names.len())..).map(|name| (shortfall.clone(), name)));
    }
    let mut outcome = json!({});
    if let Some((shortfall, _)) = failed.first().filter(|_| names.len() < minimum || refuses_all) {
        if cloud.options.bulk_refuses_up_front {
            return Err(shortfall.refusal());
        }
        names.clear();
        let message = format!("Requested minimum count of {minimum} VMs could not be created.");
        let mut errors = vec![json!({"code": "VM_MIN_COUNT_NOT_REACHED", "message": message})];
        errors.extend(cloud.options.bulk_error_has_cause.then(|| shortfall.entry()));
        outcome = json!({"error": {"errors": errors}, "httpErrorStatusCode": shortfall.status});
    }
    let status = json!({"status": "DONE", "targetVmCount": count, "createdVmCount": names.len(), "failedToCreateVmCount": count - names.len()});
    outcome["instancesBulkInsertOperationMetadata"]["perLocationStatus"][&call.route.scope] =
        status;

    let began = SystemTime::now();
    let operation = operations::start(cloud, call, "bulkInsert", THE_PROJECT, began);
    let group = json!({"operationGroupId": cloud.next_id().to_string()});
    operations::update(cloud, &operation, group.clone());
    let ids = provision(cloud, call, &order, &names);
    // Each VM has an operation too, strictly within the bulk one's time. Only these say why it failed.
    let made =
        names.into_iter().zip(&ids).map(|(name, id)| (name, json!({"targetId": id.to_string()})));
    let inserts =
        made.chain(failed.into_iter().map(|(shortfall, name)| (name, shortfall.outcome())));
    let start = |(name, outcome): (String, Value)| {
        let insert = operations::start(cloud, call, "insert", &path(call, &name), began + TICK);
        operations::update(cloud, &insert, group.clone());
        (insert, outcome)
    };
    let mut ends: Vec<_> = inserts.map(start).collect();
    ends.push((operation.clone(), outcome));

    cloud.compute.running_bulk_inserts += 1;
    let (time, bulk) =
        (operations::vm_time(cloud, call, cloud.options.create_ms), operation.clone());
    operations::later(call, time, move |cloud| {
        power_on(cloud, &ids);
        cloud.compute.running_bulk_inserts -= 1;
        for (operation, outcome) in ends {
            operations::finish(cloud, &operation, outcome);
        }
        operations::update(
            cloud,
            &bulk,
            json!({"endTime": timestamp(SystemTime::now().max(began + 2 * TICK))}),
        );
    });
    Ok(operation)
}

fn names_and_minimum(body: &Value) -> Result<(Vec<String>, usize), Reply> {
    let size = |field: &str| number(&body[field]).map(|number| number as usize);
    let names: Vec<_> = body["perInstanceProperties"]
        .as_object()
        .into_iter()
        .flat_map(|map| map.keys().cloned())
        .collect();
    if size("count") != Some(names.len()) || !(1..=MAX_COUNT).contains(&names.len()) {
        return Err(invalid(
            "resource.count",
            &body["count"],
            "Must be the number of names, from 1 to 5000.",
        ));
    }
    for name in &names {
        check_name("resource.perInstanceProperties", &name.as_str().into())?;
    }
    let minimum = size("minCount").unwrap_or(names.len());
    Ok((names, minimum))
}

fn disk_path(call: &Call, vm: &str, index: usize, disk: &Value) -> String {
    let parent = format!("{}/disks", call.route.scope);
    match disk["name"].as_str() {
        Some(name) => format!("{parent}/{name}"),
        None if index == 0 => format!("{parent}/{vm}"),
        None => format!("{parent}/{vm}-{index}"),
    }
}

/// Adds the VMs and their new disks, and returns their ids.
fn provision(cloud: &mut Cloud, call: &Call, order: &Order, names: &[String]) -> Vec<u64> {
    let subnet = order.details.subnet.as_ref().and_then(|path| resources::find(cloud, path));
    let mut addresses =
        subnet.map(|subnet| networks::free_addresses(cloud, subnet)).into_iter().flatten();
    let add = |name: &String| {
        let mut vm = Vm {
            name: name.clone(),
            ip: order.vm.ip.or_else(|| addresses.next()),
            ..order.vm.clone()
        };
        let mut details = order.details.clone();
        for (index, disk) in &order.new_disks {
            let path = disk_path(call, name, *index, disk);
            resources::add(cloud, &path, disk.clone());
            let attached =
                index.checked_sub(1).map_or(&mut details.boot_disk, |index| &mut vm.disks[index]);
            attached.source = Some(super::name_in(&path).into());
        }
        let machine = cloud.add_machine(vm);
        (machine.details, machine.status, machine.started) = (details, "PROVISIONING".into(), None);
        let (id, event) = (machine.id, instances::event("created", machine));
        cloud.compute.events.push(event);
        id
    };
    names.iter().map(add).collect()
}

/// A guest may boot as soon as its VM is created, so that counts as its start.
fn power_on(cloud: &mut Cloud, ids: &[u64]) {
    for id in ids {
        if let Some(machine) =
            cloud.machines.with_id_mut(*id).filter(|machine| machine.status == "PROVISIONING")
        {
            machine.start(machine.created);
        }
    }
}
