use gce_emulator::{Emulator, Vm};
use serde_json::{Value, json};

use crate::client::*;

const ZONE: &str = "/compute/v1/projects/example-lab/zones/us-central1-a";
const REQUEST_ID: &str = "requestId=00000000-0000-4000-8000-000000000001";

fn two_vms() -> Value {
    json!({"count": "2", "minCount": "1", "perInstanceProperties": {"n-1": {}, "n-2": {}}, "instanceProperties": {
        "machineType": "n2-standard-2",
        "disks": [{"boot": true, "initializeParams": {"sourceImage": "global/images/node"}}],
        "networkInterfaces": [{}],
    }})
}

#[test]
fn a_bulk_insert_makes_what_there_is_stock_for_and_only_once() {
    let gce = Emulator::start();
    let vm = gce.add_vm(Vm::new("control"));
    gce.configure(|options| options.stock = [("n2-standard-2".into(), 1)].into());
    let api = api(vm.address());
    let insert = |query| api(&format!("POST {ZONE}/instances/bulkInsert?{query}"), two_vms());
    let name = insert(REQUEST_ID).json()["name"].clone();
    assert_eq!(insert(REQUEST_ID).json()["name"], name);

    let done =
        api(&format!("POST {ZONE}/operations/{}/wait", name.as_str().unwrap()), Value::Null).json();
    assert_eq!((&done["status"], &done["error"]), (&json!("DONE"), &Value::Null));
    let get = |path| api(&format!("GET {ZONE}/{path}"), Value::Null).json();
    let listed = get("instances?filter=name+eq+n-.*&fields=items(name,status)");
    assert_eq!(listed, json!({"items": [{"name": "n-1", "status": "RUNNING"}]}));
    let failed = get("operations?filter=operationType%3Dinsert");
    assert_eq!(failed["items"][0]["error"]["errors"][0]["code"], "ZONE_RESOURCE_POOL_EXHAUSTED");

    gce.configure(|options| options.bulk_refuses_up_front = true);
    assert_eq!([insert("").status, insert("requestId=1").status], [409, 400]);
}

#[test]
fn an_id_names_one_vm_and_not_its_successor() {
    let gce = Emulator::start();
    let vm = gce.add_vm(Vm::new("control"));
    gce.configure(|options| options.delete_ms = None);
    let old = gce.add_vm(Vm::new("n-1")).id();
    let new = gce.add_vm(Vm::new("n-1")).id();
    let api = api(vm.address());
    let delete = |id| api(&format!("DELETE {ZONE}/instances/{id}"), Value::Null).status;
    assert_eq!([delete(old), delete(new)], [404, 200]);
    assert_eq!(api(&format!("GET {ZONE}/instances/n-1"), Value::Null).json()["status"], "STOPPING");
}
