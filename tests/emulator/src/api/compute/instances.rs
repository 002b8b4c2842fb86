//! Reading and deleting instances.

use std::time::Duration;

use serde_json::{Value, json};

use super::list::Filter;
use super::{API, Event, link, not_found, operations, refusal, timestamp};
use crate::api::{first_key, page};
use crate::cloud::{Cloud, PROJECT};
use crate::control::Control;
use crate::http::{Reply, Request};
use crate::vm::{Disk, Machine};

/// `key` is a name or an id.
fn find<'a>(cloud: &'a Cloud, zone: &str, key: &str) -> Result<&'a Machine, Reply> {
    let machine =
        key.parse().map_or_else(|_| cloud.machines.get(key), |id| cloud.machine_with_id(id));
    machine
        .filter(|machine| machine.spec.zone == zone)
        .ok_or_else(|| not_found(zone, "instances", key))
}

pub fn get(cloud: &Cloud, zone: &str, key: &str) -> Result<Value, Reply> {
    find(cloud, zone, key).map(show)
}

pub fn list(cloud: &Cloud, request: &Request, zone: &str) -> Result<Value, Reply> {
    let filter = Filter::of(request)?;
    let entries = (cloud.machines.range(first_key(request).to_owned()..))
        .filter(|(_, machine)| machine.spec.zone == zone)
        .map(|(name, machine)| (name, show(machine)))
        .filter(|(_, instance)| filter.passes(instance));
    let mut page =
        page(&cloud.options, request, ("maxResults", "items"), entries, |_, instance| instance);
    page["kind"] = "compute#instanceList".into();
    Ok(page)
}

pub fn guest_attributes(
    cloud: &Cloud,
    request: &Request,
    zone: &str,
    key: &str,
) -> Result<Value, Reply> {
    let machine = find(cloud, zone, key)?;
    let name = &machine.spec.name;
    if !cloud.guest_attributes_enabled(name) {
        return Err(refusal(
            400,
            "badRequest",
            "Guest attributes are not enabled for this instance.",
        ));
    }
    let missing = |path| {
        refusal(
            404,
            "notFound",
            &format!("The resource '{path}' of type 'Guest Attribute' was not found."),
        )
    };
    let mut reply = json!({"kind": "compute#guestAttributes", "selfLink": link(zone, "instances", name) + "/guestAttributes"});
    if let Some(path) = request.param("variableKey") {
        reply["variableKey"] = path.into();
        reply["variableValue"] =
            json!(machine.guest_attributes.get(path).ok_or_else(|| missing(path))?);
        return Ok(reply);
    }
    let query = request.param("queryPath").unwrap_or_default();
    let item = |(path, value): (&String, &String)| {
        let (namespace, key) = path.split_once('/')?;
        let wanted = ["", namespace, path].contains(&query.trim_end_matches('/'));
        wanted.then(|| json!({"namespace": namespace, "key": key, "value": value}))
    };
    let items: Vec<_> = machine.guest_attributes.iter().filter_map(item).collect();
    reply["queryPath"] = query.into();
    reply["queryValue"] = match items.is_empty() {
        true if query.is_empty() => json!({}),
        true => return Err(missing(query)),
        false => json!({"items": items}),
    };
    Ok(reply)
}

pub fn delete(
    control: &Control,
    cloud: &mut Cloud,
    zone: &str,
    key: &str,
) -> Result<String, Reply> {
    let machine = find(cloud, zone, key)?;
    let (id, name) = (machine.id, machine.spec.name.clone());
    let target = json!({"targetId": id.to_string(), "targetLink": link(zone, "instances", &name)});
    let operation = operations::start(cloud, zone, "delete", target);
    cloud.machines.entry(name.clone()).and_modify(|machine| machine.status = "STOPPING".into());
    cloud.compute.events.push(Event { event: "deleting", name: name.clone(), id: id.to_string() });
    let (control, delay, finished) = (control.clone(), cloud.options.delete_ms, operation.clone());
    tokio::spawn(async move {
        match delay {
            Some(ms) => tokio::time::sleep(Duration::from_millis(ms)).await,
            None => control.until(|cloud| cloud.machine_with_id(id).is_none().then_some(())).await,
        }
        control.change(|cloud| {
            if cloud.machine_with_id(id).is_some() {
                cloud.machines.remove(&name);
            }
            operations::finish(cloud, &finished, Value::Null);
        });
    });
    Ok(operation)
}

fn show(machine: &Machine) -> Value {
    let (vm, zone) = (&machine.spec, &machine.spec.zone);
    let disk = |(index, disk): (usize, &Disk)| {
        let source = link(zone, "disks", disk.source.as_ref().unwrap_or(&vm.name));
        json!({"index": index, "boot": index == 0, "deviceName": disk.device_name, "mode": disk.mode, "source": source})
    };
    let disks: Value = [Disk::default()].iter().chain(&vm.disks).enumerate().map(disk).collect();
    let items: Value =
        vm.attributes.iter().map(|(key, value)| json!({"key": key, "value": value})).collect();
    let accounts: Value = vm
        .service_account
        .iter()
        .map(|email| json!({"email": email, "scopes": vm.scopes}))
        .collect();
    let mut instance = json!({
        "kind": "compute#instance",
        "id": machine.id.to_string(),
        "name": vm.name,
        "selfLink": link(zone, "instances", &vm.name),
        "zone": format!("{API}/projects/{PROJECT}/zones/{zone}"),
        "machineType": link(zone, "machineTypes", &vm.machine_type),
        "status": machine.status,
        "creationTimestamp": timestamp(machine.created),
        "disks": disks,
        "metadata": {"items": items},
        "networkInterfaces": [{"name": "nic0", "networkIP": machine.ip}],
        "serviceAccounts": accounts,
        "tags": {"items": vm.tags},
        "scheduling": {
            "automaticRestart": !vm.is_preemptible(),
            "onHostMaintenance": if vm.is_preemptible() { "TERMINATE" } else { "MIGRATE" },
            "preemptible": vm.is_preemptible(),
            "provisioningModel": if vm.spot { "SPOT" } else { "STANDARD" },
        },
    });
    if !vm.labels.is_empty() {
        instance["labels"] = json!(vm.labels);
    }
    if let Some(started) = machine.started {
        instance["lastStartTimestamp"] = timestamp(started).into();
    }
    if let Some((started, seconds)) = machine.started.zip(vm.max_run_duration_s) {
        instance["scheduling"]["maxRunDuration"] =
            json!({"seconds": seconds.to_string(), "nanos": 0});
        let end = timestamp(started + Duration::from_secs(seconds.into()));
        instance["resourceStatus"] = json!({"scheduling": {"terminationTimestamp": end}});
    }
    instance
}
