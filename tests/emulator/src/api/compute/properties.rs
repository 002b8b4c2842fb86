//! From a request's `instanceProperties` to a VM, with the checks that Google makes up front.

use serde_json::Value;

use super::{invalid, not_found};
use crate::cloud::Cloud;
use crate::http::Reply;
use crate::vm::{Disk, Vm};

const FAMILIES: [&str; 17] = [
    "a2", "a3", "c2", "c2d", "c3", "c3d", "c4", "custom", "e2", "g2", "h3", "m1", "n1", "n2",
    "n2d", "n4", "t2d",
];
const SHAPES: [&str; 9] =
    ["standard", "highmem", "highcpu", "highgpu", "ultragpu", "custom", "micro", "small", "medium"];

pub fn read(cloud: &Cloud, zone: &str, properties: &Value) -> Result<Vm, Reply> {
    let at = |pointer: &str| properties.pointer(pointer).unwrap_or(&Value::Null);
    let text = |value: &Value| value.as_str().map(str::to_owned);
    let items = |pointer| at(pointer).as_array().into_iter().flatten();
    let refuse = |pointer: &str, why: &str| {
        invalid(
            &format!("resource.instanceProperties{}", pointer.replace('/', ".")),
            at(pointer),
            why,
        )
    };
    let check =
        |holds: bool, pointer, why: &str| if holds { Ok(()) } else { Err(refuse(pointer, why)) };

    let vm = Vm {
        zone: zone.into(),
        machine_type: text(at("/machineType")).unwrap_or_default(),
        image: text(at("/disks/0/initializeParams/sourceImage")).unwrap_or_default(),
        attributes: items("/metadata/items")
            .filter_map(|item| text(&item["key"]).zip(text(&item["value"])))
            .collect(),
        labels: serde_json::from_value(at("/labels").clone()).unwrap_or_default(),
        tags: items("/tags/items").filter_map(text).collect(),
        disks: items("/disks").skip(1).enumerate().map(disk).collect(),
        preemptible: at("/scheduling/preemptible") == true,
        spot: at("/scheduling/provisioningModel") == "SPOT",
        max_run_duration_s: text(at("/scheduling/maxRunDuration/seconds"))
            .and_then(|seconds| seconds.parse().ok()),
        service_account: text(at("/serviceAccounts/0/email")),
        scopes: items("/serviceAccounts/0/scopes").filter_map(text).collect(),
        ..Vm::default()
    };

    let unknown =
        format!("Machine type with name '{}' does not exist in zone '{zone}'.", vm.machine_type);
    check(is_machine_type(&vm.machine_type), "/machineType", &unknown)?;
    check(
        at("/disks/0/boot") == true && !vm.image.is_empty(),
        "/disks/0",
        "The first disk must be a boot disk with a source.",
    )?;
    check(
        items("/networkInterfaces").count() > 0,
        "/networkInterfaces",
        "At least one is required.",
    )?;
    check(
        vm.labels.iter().all(|(key, value)| is_label(key) && is_label(value)),
        "/labels",
        "A label violates format constraints.",
    )?;
    let has_gpu =
        items("/guestAccelerators").count() > 0 || vm.machine_type.starts_with(['a', 'g']);
    let terminates = at("/scheduling/onHostMaintenance") == "TERMINATE";
    check(
        terminates || !(has_gpu || vm.is_preemptible()),
        "/scheduling/onHostMaintenance",
        "This instance does not support live migration.",
    )?;
    let restarts = at("/scheduling/automaticRestart") == true;
    check(
        !(restarts && vm.is_preemptible()),
        "/scheduling/automaticRestart",
        "A preemptible instance can't restart automatically.",
    )?;
    let has_action = at("/scheduling/instanceTerminationAction").is_string();
    let needs_action = vm.max_run_duration_s.is_some();
    check(
        has_action == needs_action || (has_action && vm.spot),
        "/scheduling/instanceTerminationAction",
        "It goes with Spot or a run duration.",
    )?;
    check(
        !needs_action || vm.spot || !vm.preemptible,
        "/scheduling/maxRunDuration",
        "Not supported for preemptible instances.",
    )?;
    if let Some(name) = vm
        .disks
        .iter()
        .filter_map(|disk| disk.source.as_ref())
        .find(|name| !cloud.compute.disks.contains_key(*name))
    {
        return Err(not_found(zone, "disks", name));
    }
    Ok(vm)
}

fn disk((index, disk): (usize, &Value)) -> Disk {
    let text = |key: &str, default: &str| disk[key].as_str().unwrap_or(default).to_owned();
    let is_local = disk["type"] == "SCRATCH";
    Disk {
        device_name: text(
            "deviceName",
            &format!("{}-{index}", if is_local { "local-ssd" } else { "persistent-disk" }),
        ),
        interface: text("interface", "SCSI"),
        mode: text("mode", "READ_WRITE"),
        kind: if is_local { "LOCAL-SSD" } else { "PERSISTENT-SSD" }.into(),
        source: disk["source"]
            .as_str()
            .and_then(|source| source.rsplit('/').next())
            .map(Into::into),
    }
}

/// By the look of its name only.
fn is_machine_type(name: &str) -> bool {
    let mut words = name.split('-');
    words.next().is_some_and(|family| FAMILIES.contains(&family))
        && name.split('-').any(|word| SHAPES.contains(&word))
}

fn is_label(text: &str) -> bool {
    text.len() < 64
        && text.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "_-".contains(c))
}
