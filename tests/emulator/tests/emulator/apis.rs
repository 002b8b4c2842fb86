use gce_emulator::{Emulator, Object, Secret, Vm, Waiter, WaiterState};
use serde_json::{Value, json};

use crate::client::*;

const CONFIG: &str = "projects/example-lab/configs/qw";
const SECRET: &str = "GET /v1/projects/example-lab/secrets/munge/versions/latest:access";
const OBJECT: &str = "GET /storage/v1/b/bucket/o/qw%2Fslurm.tgz";

fn variable(path: &str) -> Value {
    json!({"name": format!("{CONFIG}/variables/{path}"), "text": "up"})
}

#[test]
fn variables_are_created_once_and_listed_in_pages() {
    let gce = Emulator::start();
    let vm = gce.add_vm(Vm::new("a"));
    let api = api(vm.address());
    let create = |path, id| {
        api(&format!("POST /v1beta1/{CONFIG}/variables?requestId={id}"), variable(path)).status
    };
    assert_eq!(create("a/b", 1), 404);
    gce.set_variable_bytes("qw", "z", b"123456789");
    assert_eq!([create("a/b", 1), create("a/b", 1), create("a/b", 2)], [200, 200, 409]);
    assert_eq!([create("a/b/c", 3), create("a", 4), create("-x", 5)], [400; 3]);

    gce.configure(|options| options.page_size = 1);
    let list =
        |query: &str| api(&format!("GET /v1beta1/{CONFIG}/variables?{query}"), Value::Null).json();
    let first = list("");
    assert_eq!(first["variables"][0]["text"], Value::Null);
    let token: String =
        form_urlencoded::byte_serialize(first["nextPageToken"].as_str().unwrap().as_bytes())
            .collect();
    let last = list(&format!("returnValues=true&pageToken={token}"));
    assert_eq!(last["variables"][0]["value"], "MTIzNDU2Nzg5");
    assert_eq!(last["nextPageToken"], Value::Null);
    assert_eq!(list("filter=nothing"), json!({}));

    gce.configure(|options| options.runtime_config_writes = 1);
    assert_eq!(create("c", 6), 429);
}

#[test]
fn a_waiters_verdict_is_final() {
    let gce = Emulator::start();
    gce.add_waiter("qw", "one", Waiter::new("ready", 1));
    gce.add_waiter("qw", "two", Waiter::new("ready", 2));
    gce.add_waiter("qw", "late", Waiter { timeout_s: 0.0, ..Waiter::new("ready", 1) });
    gce.set_variable("qw", "ready/success/a", "");
    assert_eq!(gce.waiter_state("qw", "two"), Some(WaiterState::Pending));
    gce.set_variable("qw", "ready/failure/b", "");
    gce.set_variable("qw", "ready/success/c", "");
    let states = ["one", "two", "late"].map(|name| gce.waiter_state("qw", name).unwrap());
    assert_eq!(states, [WaiterState::Succeeded, WaiterState::Failed, WaiterState::TimedOut]);
}

#[test]
fn checksums_are_those_of_the_standard_check_string() {
    let gce = Emulator::start();
    let vm = gce.add_vm(Vm::new("a"));
    let api = api(vm.address());
    gce.add_secret("munge", Secret::new("123456789"));
    let old = gce.put_object("bucket", "qw/slurm.tgz", Object::new("123456789"));
    assert_eq!(api(SECRET, Value::Null).json()["payload"]["dataCrc32c"], "3808858755");
    assert_eq!(api(OBJECT, Value::Null).json()["crc32c"], "4waSgw==");
    let pinned = format!("{OBJECT}?alt=media&generation={old}");
    assert_eq!(api(&pinned, Value::Null).body, "123456789");

    gce.add_secret("munge", Secret::new("123456789").with_wrong_checksum());
    gce.put_object("bucket", "qw/slurm.tgz", Object::new("123456789").with_wrong_checksum());
    assert_ne!(api(SECRET, Value::Null).json()["payload"]["dataCrc32c"], "3808858755");
    assert_ne!(api(OBJECT, Value::Null).json()["crc32c"], "4waSgw==");
    assert_eq!(api(&pinned, Value::Null).status, 404);
}

#[test]
fn tokens_and_scopes_are_checked() {
    let gce = Emulator::start();
    let scopes = vec!["https://www.googleapis.com/auth/devstorage.read_only".into()];
    let vm = gce.add_vm(Vm { scopes, ..Vm::new("a") });
    assert_eq!(send(vm.address(), OBJECT, "", "").status, 401);
    let api = api(vm.address());
    assert_eq!([OBJECT, SECRET].map(|call| api(call, Value::Null).status), [404, 403]);
    gce.revoke_tokens();
    assert_eq!(api(OBJECT, Value::Null).status, 401);
}
