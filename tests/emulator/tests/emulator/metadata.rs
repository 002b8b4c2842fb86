use std::net::TcpStream;

use gce_emulator::{Emulator, Vm};
use serde_json::json;

use crate::client::*;

#[test]
fn the_tree_has_googles_spellings() {
    let gce = Emulator::start();
    let vm = gce.add_vm(Vm::new("a").attribute("myKey-x", "1").disk("cns", "READ_ONLY"));
    gce.set_project_attribute("qw_slurm_config", "bundle");
    let get = |path| get(vm.address(), path);

    let all = get("?recursive=true");
    assert_eq!(all.header("metadata-flavor"), "Google");
    assert_eq!(all.header("etag").len(), 16);
    assert!(all.json()["instance"]["id"].as_u64().unwrap() > 1 << 63);
    assert_eq!(all.json()["project"]["attributes"], json!({"qw_slurm_config": "bundle"}));
    assert_eq!(get("instance/attributes/myKey-x").body, "1");
    assert_eq!(get("instance/disks/").body, "0/\n1/\n");
    assert_eq!(get("instance/disks/1/device-name").body, "cns");
    assert_eq!(get("instance/name").header("content-type"), "application/text");
    for (path, status) in
        [("instance/machineType", 404), ("instance/name/", 404), ("instance", 301)]
    {
        assert_eq!(get(path).status, status, "{path}");
    }
    assert_eq!(send(vm.address(), "GET /computeMetadata/v1/", "", "").status, 403);
}

#[test]
fn a_request_belongs_to_its_listener_or_its_address() {
    let gce = Emulator::start();
    let a = gce.add_vm(Vm::new("a"));
    assert_eq!(get(gce.address(), "instance/name").body, "a");
    let _b = gce.add_vm(Vm::new("b"));
    assert_eq!(get(gce.address(), "instance/name").status, 403);
    let _c = gce.add_vm(Vm { ip: Some(gce.address().ip()), ..Vm::new("c") });
    assert_eq!(get(gce.address(), "instance/name").body, "c");
    assert_eq!(get(a.address(), "instance/name").body, "a");
}

#[test]
fn a_long_poll_ends_on_a_change_a_stale_etag_or_its_timeout() {
    let gce = Emulator::start();
    let vm = gce.add_vm(Vm::new("a"));
    let poll = |more: &str| {
        begin_get(vm.address(), &format!("instance/preempted?wait_for_change=True&{more}"))
    };
    let first = finish(poll("last_etag=0"));
    let unchanged = format!("last_etag={}", first.header("etag"));
    assert_eq!(finish(poll(&format!("{unchanged}&timeout_sec=0"))).body, "FALSE");

    let waiting = poll(&unchanged);
    assert!(gce.wait_until(TIMEOUT, || gce.requests().len() == 3));
    vm.set_metadata("preempted", "TRUE");
    assert_eq!(finish(waiting).body, "TRUE");
    assert_eq!(get(vm.address(), "instance/?wait_for_change=true").status, 400);
}

#[test]
fn guest_attributes_are_off_then_limited() {
    let gce = Emulator::start();
    let vm = gce.add_vm(Vm::new("a"));
    let put = |value| put_guest(vm.address(), "mill/status", value).status;
    assert_eq!(put("0"), 403);
    gce.set_project_attribute("enable-guest-attributes", "1");
    gce.configure(|options| options.guest_window_ms = 60_000_000);
    assert_eq!(["1", "2", "3", "4"].map(put), [200, 200, 200, 429]);
    assert_eq!(vm.guest_attribute("mill/status").unwrap(), "3");
    gce.configure(|options| options.guest_window_ms = 0);
    assert_eq!(get(vm.address(), "instance/guest-attributes/mill/").body, "status\n");
    assert_eq!(put_guest(vm.address(), "mill/a.b", "").status, 400);
}

#[test]
fn an_outage_cuts_polls_and_refuses_connections() {
    let gce = Emulator::start();
    let vm = gce.add_vm(Vm::new("a"));
    let waiting = begin_get(vm.address(), "instance/preempted?wait_for_change=true");
    assert!(gce.wait_until(TIMEOUT, || gce.requests().len() == 1));
    vm.refuse_connections();
    assert_eq!(finish(waiting).status, 0);
    assert!(TcpStream::connect(vm.address()).is_err());
    vm.accept_connections();
    assert_eq!(get(vm.address(), "instance/name").body, "a");
}
