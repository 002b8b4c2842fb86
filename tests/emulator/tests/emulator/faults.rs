use gce_emulator::{Effect, Emulator, Fault, RandomFaults, Vm};

use crate::client::*;

#[test]
fn a_fault_hits_only_its_requests() {
    let gce = Emulator::start();
    let vm = gce.add_vm(Vm::new("a"));
    gce.add_fault(Fault::on("", Effect::Drop).method("PUT"));
    gce.add_fault(Fault::on("/name", Effect::status(503, "later")).after(1).times(2));
    let statuses = ["name", "name", "zone", "name", "name"]
        .map(|key| get(vm.address(), &format!("instance/{key}")).status);
    assert_eq!(statuses, [200, 503, 200, 503, 200]);
    assert_eq!(
        gce.requests().iter().map(|request| request.status.unwrap()).collect::<Vec<_>>(),
        statuses
    );
}

#[test]
fn damaged_replies() {
    let gce = Emulator::start();
    let vm = gce.add_vm(Vm::new("abcd").with_guest_attributes());
    for effect in [Effect::Truncate, Effect::Garbage, Effect::Drop, Effect::DropReply] {
        gce.add_fault(Fault::on("", effect).times(1));
    }
    let cut = get(vm.address(), "instance/name");
    assert_eq!((cut.header("content-length"), cut.body.as_str()), ("4", "ab"));
    assert!(get(vm.address(), "instance/name").body.starts_with("<!DOCTYPE"));
    assert_eq!(put_guest(vm.address(), "a/b", "1").status, 0);
    assert_eq!(vm.guest_attribute("a/b"), None);
    assert_eq!(put_guest(vm.address(), "a/b", "2").status, 0);
    assert_eq!(vm.guest_attribute("a/b").unwrap(), "2");
}

#[test]
fn a_held_reply_is_stale_and_a_held_request_is_late() {
    let gce = Emulator::start();
    let vm = gce.add_vm(Vm::new("a"));
    for (effect, expected) in [(Effect::Hold, "old"), (Effect::HoldRequest, "new")] {
        vm.set_attribute("x", "old");
        let fault = gce.add_fault(Fault::on("/x", effect));
        let held = begin_get(vm.address(), "instance/attributes/x");
        assert!(gce.wait_until(TIMEOUT, || gce.fault_hits(fault) == 1));
        vm.set_attribute("x", "new");
        gce.release(fault);
        assert_eq!(finish(held).body, expected);
    }
}

#[test]
fn a_seed_gives_the_same_faults() {
    let faulted = |seed| {
        let gce = Emulator::start();
        let vm = gce.add_vm(Vm::new("a"));
        gce.set_random_faults(RandomFaults { seed, rate: 0.5, for_requests: None });
        let _open = [(); 40].map(|()| begin_get(vm.address(), "instance/name"));
        assert!(gce.wait_until(TIMEOUT, || gce.requests().len() == 40));
        gce.requests().iter().map(|request| request.faulted).collect::<Vec<_>>()
    };
    assert_eq!(faulted(1), faulted(1));
    assert_ne!(faulted(1), faulted(2));
}
