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

fn schedule(name: &str) -> Value {
    let daily = json!({"dailySchedule": {"daysInCycle": 1, "startTime": "04:00"}});
    json!({"name": name, "snapshotSchedulePolicy": {"schedule": daily}})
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
    let schedules = format!("{REGION}/resourcePolicies");
    let add_schedule = format!("{zone}/disks/data/addResourcePolicies");
    let daily = json!({"resourcePolicies": [format!("{schedules}/daily")]});
    let stale_labels = json!({"labels": {"a": "b"}, "labelFingerprint": "old"});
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
        ("POST", format!("{zone}/disks/data/setLabels"), stale_labels.clone(), "conditionNotMet"),
        ("POST", format!("{zone}/instances/a/setLabels"), stale_labels, "conditionNotMet"),
        ("POST", add_schedule.clone(), daily.clone(), "notFound"),
        ("POST", schedules.clone(), json!({"name": "daily"}), "invalid"),
        ("POST", schedules.clone(), schedule("daily"), "DONE"),
        ("POST", add_schedule.clone(), daily.clone(), "DONE"),
        ("POST", add_schedule, daily, "badRequest"),
        ("DELETE", format!("{schedules}/daily"), Value::Null, in_use),
        ("DELETE", format!("{zone}/disks/data"), Value::Null, in_use),
        ("DELETE", format!("{subnets}/sub"), Value::Null, in_use),
        ("DELETE", "global/networks/net".into(), Value::Null, in_use),
        ("DELETE", format!("{zone}/instances/a"), Value::Null, "DONE"),
        ("DELETE", format!("{zone}/disks/a"), Value::Null, "notFound"),
        ("DELETE", format!("{zone}/disks/data"), Value::Null, "DONE"),
        ("DELETE", format!("{schedules}/daily"), Value::Null, "DONE"),
        ("DELETE", format!("{subnets}/sub"), Value::Null, "DONE"),
        ("POST", format!("{REGION}/routers"), json!({"name": "out", "network": "net"}), "DONE"),
        ("PATCH", format!("{REGION}/routers/out"), json!({"nats": [{"name": "nat"}]}), "invalid"),
        ("DELETE", "global/networks/net".into(), Value::Null, in_use),
        ("DELETE", format!("{REGION}/routers/out"), Value::Null, "DONE"),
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

#[test]
fn what_is_not_on_offer_is_not_found_and_cannot_be_ordered() {
    let gce = Emulator::start();
    let api = api_as(gce.address(), "owner");
    let statuses = || {
        let mut with_gpu = order(&[], "n1-standard-4")["instanceProperties"].take();
        with_gpu["name"] = format!("gpu-{}", gce.vms().len()).into();
        with_gpu["scheduling"] = json!({"onHostMaintenance": "TERMINATE"});
        with_gpu["guestAccelerators"] =
            json!([{"acceleratorType": "nvidia-tesla-t4", "acceleratorCount": 1}]);
        [
            api(&format!("GET {ZONE}/acceleratorTypes/nvidia-tesla-t4"), Value::Null),
            api(&format!("GET {ZONE}/machineTypes/c4-standard-4"), Value::Null),
            api(&format!("POST {ZONE}/instances"), with_gpu),
            api(&format!("POST {ZONE}/instances/bulkInsert"), order(&["c4"], "c4-standard-4")),
        ]
        .map(|seen| seen.status)
    };
    gce.configure(|options| {
        options.not_offered = vec!["nvidia-tesla-t4".into(), "c4-standard-4".into()]
    });
    assert_eq!(statuses(), [404, 404, 400, 400]);
    gce.configure(|options| options.not_offered.clear());
    assert_eq!(statuses(), [200; 4]);
}

#[test]
fn a_disk_names_the_image_or_snapshot_that_it_came_from() {
    let gce = Emulator::start();
    let (api, zone) = (api_as(gce.address(), "owner"), "zones/us-central1-a");
    gce.add_image("node", Image::default());
    let copy = json!({"name": "copy", "sourceSnapshot": "global/snapshots/kept"});
    for (path, body) in [
        ("instances/bulkInsert", order(&["a"], "e2-small")),
        ("disks/a/createSnapshot", json!({"name": "kept"})),
        ("disks", copy),
    ] {
        assert_eq!(compute(&gce, "POST", &format!("{zone}/{path}"), body), "DONE");
    }
    for (disk, field, source) in
        [("a", "sourceImage", "images/node"), ("copy", "sourceSnapshot", "snapshots/kept")]
    {
        let disk = api(&format!("GET {ZONE}/disks/{disk}"), Value::Null).json();
        let source = api(&format!("GET {PROJECT}/global/{source}"), Value::Null).json();
        assert_eq!((&disk[field], &disk["sizeGb"]), (&source["selfLink"], &json!("10")));
    }
}

#[test]
fn unfinished_operations_are_listed_in_each_scope() {
    let gce = Emulator::start();
    let api = api_as(gce.address(), "owner");
    compute(&gce, "POST", "global/networks", network());
    gce.configure(|options| options.operation_ms = [3_600_000; 2]);
    for (scope, collection, body) in [
        ("global", "networks", json!({"name": "other", "autoCreateSubnetworks": false})),
        (REGION, "subnetworks", subnet("sub", "10.0.0.0/24")),
        ("zones/us-central1-a", "disks", json!({"name": "data"})),
    ] {
        let started = api(&format!("POST {PROJECT}/{scope}/{collection}"), body).json();
        let list = format!("GET {PROJECT}/{scope}/operations?filter={}", encoded("status != DONE"));
        assert_eq!(api(&list, Value::Null).json()["items"], json!([started]));
    }
}

#[test]
fn an_api_is_enabled_when_its_operation_is_done() {
    const SERVICES: &str = "/v1/projects/example-lab/services";
    let gce = Emulator::start();
    let api = api_as(gce.address(), "owner");
    for (host, ms, done) in [("iam", 0, json!(true)), ("compute", 3_600_000, Value::Null)] {
        gce.configure(|options| (options.strict, options.operation_ms) = (true, [ms; 2]));
        let started = api(&format!("POST {SERVICES}/{host}.googleapis.com:enable"), json!({}));
        let poll = format!("GET /v1/{}", started.json()["name"].as_str().unwrap());
        assert_eq!(api(&poll, Value::Null).json()["done"], done);
    }
    let listed = api(&format!("GET {SERVICES}?filter=state:ENABLED"), Value::Null).json();
    let hosts = listed["services"].as_array().unwrap().iter().map(|api| &api["config"]["name"]);
    assert_eq!(hosts.collect::<Vec<_>>(), ["iam.googleapis.com"]);
    assert_eq!(compute(&gce, "POST", "global/networks", network()), "accessNotConfigured");
}
