//! The refusals that the guide never meets. `tests/guide` has the path on which all goes well.

use gce_emulator::{Emulator, Image};
use serde_json::{Value, json};

use crate::client::*;

const REGION: &str = "regions/us-central1";

/// Calls a path below the project as its owner, and gives the `result`.
fn compute(gce: &Emulator, method: &str, path: &str, body: Value) -> String {
    result(&operate(&api_as(gce.address(), "owner"), &format!("{method} {PROJECT}/{path}"), body))
        .into()
}

fn network() -> Value {
    json!({"name": "net", "autoCreateSubnetworks": false})
}

fn subnet(name: &str, range: &str) -> Value {
    json!({"name": name, "network": "global/networks/net", "ipCidrRange": range})
}

fn vm(name: &str) -> Value {
    let mut vm = order(&[], "e2-small")["instanceProperties"].take();
    vm["name"] = name.into();
    vm["networkInterfaces"] = json!([{"subnetwork": format!("{REGION}/subnetworks/sub")}]);
    vm["disks"].as_array_mut().unwrap().push(json!({"source": "zones/us-central1-a/disks/data"}));
    vm
}

#[test]
fn a_resource_needs_what_it_refers_to_and_keeps_that_from_being_deleted() {
    let gce = Emulator::start();
    gce.configure(|options| options.strict = true);
    assert_eq!(compute(&gce, "POST", "global/networks", network()), "accessNotConfigured");
    api_as(gce.address(), "owner")(
        "POST /v1/projects/example-lab/services/compute.googleapis.com:enable",
        json!({}),
    );
    gce.add_image("node", Image::default());
    let (subnets, zone) = (format!("{REGION}/subnetworks"), "zones/us-central1-a");
    let in_use = "resourceInUseByAnotherResource";
    for (method, path, body, expected) in [
        ("POST", subnets.clone(), subnet("sub", "10.0.0.0/24"), "notFound"),
        ("POST", "global/networks".into(), network(), "DONE"),
        ("POST", "global/networks".into(), network(), "alreadyExists"),
        ("POST", format!("{zone}/disks"), json!({"name": "data", "sizeGb": "10"}), "DONE"),
        ("POST", format!("{zone}/instances"), vm("a"), "notFound"),
        ("POST", subnets.clone(), subnet("sub", "10.0.0.0/24"), "DONE"),
        ("POST", subnets.clone(), subnet("overlap", "10.0.0.0/16"), "invalid"),
        ("POST", format!("{zone}/instances"), vm("a"), "DONE"),
        ("POST", format!("{zone}/instances"), vm("b"), in_use),
        (
            "POST",
            format!("{zone}/instances/a/setMachineType"),
            json!({"machineType": "e2-medium"}),
            "resourceNotReady",
        ),
        (
            "POST",
            format!("{zone}/instances/a/setMetadata"),
            json!({"fingerprint": "old"}),
            "conditionNotMet",
        ),
        ("POST", format!("{zone}/disks/data/resize"), json!({"sizeGb": "9"}), "invalid"),
        ("DELETE", format!("{zone}/disks/data"), Value::Null, in_use),
        ("DELETE", format!("{subnets}/sub"), Value::Null, in_use),
        ("DELETE", "global/networks/net".into(), Value::Null, in_use),
        ("DELETE", format!("{zone}/instances/a"), Value::Null, "DONE"),
        ("DELETE", format!("{zone}/disks/a"), Value::Null, "notFound"),
        ("DELETE", format!("{zone}/disks/data"), Value::Null, "DONE"),
        ("DELETE", format!("{subnets}/sub"), Value::Null, "DONE"),
        ("DELETE", "global/networks/net".into(), Value::Null, "DONE"),
    ] {
        assert_eq!(compute(&gce, method, &path, body), expected, "{method} {path}");
    }
}

#[test]
fn a_resource_is_not_ready_until_its_operation_is_done() {
    let gce = Emulator::start();
    gce.configure(|options| {
        (options.operation_ms, options.operation_wait_ms) = ([3_600_000; 2], 0)
    });
    assert_eq!(compute(&gce, "POST", "global/networks", network()), "RUNNING");
    assert_eq!(
        compute(&gce, "POST", &format!("{REGION}/subnetworks"), subnet("sub", "10.0.0.0/24")),
        "resourceNotReady"
    );
}

#[test]
fn a_subnet_runs_out_of_addresses() {
    let gce = Emulator::start();
    compute(&gce, "POST", "global/networks", network());
    compute(&gce, "POST", &format!("{REGION}/subnetworks"), subnet("default", "10.0.0.0/29"));
    let body = order(&["a", "b", "c", "d", "e"], "e2-small");
    assert_eq!(compute(&gce, "POST", "zones/us-central1-a/instances/bulkInsert", body), "DONE");
    let addresses: Vec<_> =
        gce.vms().into_values().map(|(_, vm)| vm.ip.unwrap().to_string()).collect();
    assert_eq!(addresses, ["10.0.0.2", "10.0.0.3", "10.0.0.4", "10.0.0.5"]);
}
