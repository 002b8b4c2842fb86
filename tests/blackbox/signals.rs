//! Readiness, on both channels.

use gce_emulator::{Effect, Fault, Secret, Vm, Waiter, WaiterState};

use crate::support::*;

fn variables(node: &Node) -> Vec<String> {
    node.gce.variables(CONFIG).into_keys().collect()
}

#[test]
fn a_waiter_succeeds() {
    let node = Node::compute();
    node.gce.add_waiter(CONFIG, "boot", Waiter::new("ready", 1));
    node.run("boot").succeeds();
    assert_eq!(node.gce.waiter_state(CONFIG, "boot"), Some(WaiterState::Succeeded));
    assert_eq!(node.vm.guest_attribute(READINESS).unwrap(), "READY");
    let summary = node.summary();
    assert_eq!(
        (summary["phase"].as_str(), summary["revision"].as_str()),
        (Some("ready"), Some("r1"))
    );
    assert_eq!(summary["boot_id"], node.report()["boot_id"]);

    assert!(node.gce.requests_to("DELETE", "").is_empty(), "nothing was there to delete");
    let writes = node.gce.requests_to("PUT", "guest-attributes");
    let readiness: Vec<_> =
        writes.iter().filter(|r| r.path.contains("ping")).map(|r| &r.body).collect();
    assert_eq!(readiness, ["READY"]);
    assert!(writes.last().unwrap().path.ends_with("mill/status"));
}

#[test]
fn a_waiter_fails_with_the_reason_and_the_fix() {
    let node = Node::compute();
    node.gce.add_waiter(CONFIG, "boot", Waiter::new("ready", 1));
    node.publish_conf("r1", &slurm_conf("RealMemory=16240"));
    node.run("boot").fails(1, "Low RealMemory");
    assert_eq!(node.gce.waiter_state(CONFIG, "boot"), Some(WaiterState::Failed));
    let text = node.gce.variable(CONFIG, &format!("ready/failure/{NODE}")).unwrap();
    assert!(text.starts_with("FAILED: ") && text.contains("RealMemory=15880"), "{text}");
    assert_eq!(node.vm.guest_attribute(READINESS).unwrap(), text);
}

#[test]
fn broken_settings_are_signalled() {
    for key in ["role", "waiter-path", "share", "automount", "join-timeout", "shared-home"] {
        let node = Node::compute();
        node.vm.set_attribute(&format!("mill-{key}"), "b@d");
        node.run("boot").fails(78, key);
        has(&node.vm.guest_attribute(READINESS).unwrap(), &format!("FAILED: the setting `{key}`"));
        assert_eq!(variables(&node), [format!("ready/failure/{NODE}")]);
    }
    let node = Node::compute();
    node.vm.remove_attribute("cluster");
    node.run("boot").fails(78, "`cluster` is not set");
    has(&node.vm.guest_attribute(READINESS).unwrap(), "FAILED: the instance attribute `cluster`");
}

#[test]
fn an_earlier_ready_is_withdrawn_first() {
    let node = Node::compute();
    node.run("boot").succeeds();
    node.publish_conf("r2", &slurm_conf("Gres=cuda:1"));
    node.vm.set_attribute("mill-join-timeout", "5m");
    let _boot = node.spawn("boot");
    node.wait_until("both were withdrawn", || {
        node.vm.guest_attribute(READINESS).is_none() && variables(&node).is_empty()
    });
}

#[test]
fn an_earlier_ready_is_replaced_even_without_the_metadata() {
    let node = Node::compute();
    node.run("boot").succeeds();
    node.gce.add_fault(Fault::on("recursive=true", Effect::Garbage));
    node.run("boot --timeout 300ms").fails(69, "Metadata-Flavor");
    node.wait_until("it failed aloud", || {
        node.vm.guest_attribute(READINESS).unwrap().starts_with("FAILED")
    });
}

#[test]
fn success_and_failure_never_stand_together() {
    let node = Node::compute();
    node.run("signal slurmd").succeeds();
    node.run("signal slurmd").succeeds();
    assert_eq!(variables(&node), [format!("ready/success/{NODE}")]);

    let hold = node.gce.add_fault(Fault::on("/variables", Effect::Hold).method("POST"));
    let signal = node.spawn("signal slurmd --failed no\x1bpe");
    node.wait_until("the failure was written", || node.gce.fault_hits(hold) > 0);
    assert_eq!(variables(&node), [format!("ready/failure/{NODE}")]);
    node.gce.release(hold);
    signal.finish().succeeds();
    assert_eq!(node.vm.guest_attribute(READINESS).unwrap(), "FAILED: no\\u{1b}pe");
    assert_eq!(node.summary()["phase"], "failed");
}

#[test]
fn a_throttled_signal_outlasts_the_timeout_and_delays_nothing() {
    for status in [429, 503] {
        let node = Node::compute();
        let guest = node.gce.add_fault(Fault::on("guest-attributes", Effect::status(status, "")));
        let waiter =
            node.gce.add_fault(Fault::on("/variables", Effect::status(429, "")).method("POST"));
        let boot = node.spawn("boot --timeout 1s");
        node.wait_until("the node was ready", || node.report()["phase"] == "ready");
        // Five pauses add up to more than the timeout.
        node.wait_until("it kept trying", || node.gce.fault_hits(waiter) > 5);
        node.gce.release(guest);
        node.gce.release(waiter);
        boot.finish().succeeds();
        assert_eq!(node.vm.guest_attribute(READINESS).unwrap(), "READY");
        assert_eq!(variables(&node), [format!("ready/success/{NODE}")]);
    }
}

#[test]
fn refused_queries_use_up_none_of_a_boots_ten() {
    let node = Node::compute();
    node.gce.add_fault(Fault::on(READINESS, Effect::status(429, "")).method("PUT").times(5));
    node.run("boot").succeeds();
    let writes = node.gce.requests_to("PUT", READINESS);
    let statuses: Vec<_> = writes.iter().filter_map(|write| write.status).collect();
    assert_eq!(statuses, [429, 429, 429, 429, 429, 200]);
    assert_eq!(node.summary()["phase"], "ready");
}

#[test]
fn a_boot_fits_googles_limits_on_guest_attributes() {
    // The most queries: two roles to withdraw, progress, a host key, readiness and the summary.
    let node = Node::named("qw-login");
    node.gce.set_variable(CONFIG, "settings/role", "compute");
    node.publish_conf("r1", &slurm_conf("").replace("qw-node-std-[1-1000]", "qw-login"));
    for name in [READINESS, "oobe-service-ping/slurmconf"] {
        node.vm.set_guest_attribute(name, "READY");
    }
    node.write("etc/ssh/sshd_config", "");
    shell(&node.path("etc/ssh"), "ssh-keygen -q -t ed25519 -N '' -f ssh_host_ed25519_key");
    node.gce.add_secret("key", Secret::new(node.read("etc/ssh/ssh_host_ed25519_key")));
    node.vm.set_attribute("mill-ssh-host-key-secret", "key");
    let hold = node.gce.add_fault(Fault::on(":access", Effect::Hold));
    let boot = node.spawn("boot");
    node.wait_until("it reported progress", || node.summary()["phase"] == "starting");
    node.gce.release(hold);
    boot.finish().succeeds();

    assert_eq!(node.vm.guest_attribute(READINESS).unwrap(), "READY");
    assert_eq!(node.summary()["phase"], "ready");
    let requests = node.gce.requests();
    let queries = requests.iter().filter(|request| request.path.contains("guest-attributes"));
    let statuses: Vec<_> = queries.map(|query| query.status).collect();
    assert!(statuses.len() >= 7 && !statuses.contains(&Some(429)), "{statuses:?}");
}

#[test]
fn one_channel_being_off_does_not_fail_the_other() {
    let node = Node::with(Vm::new(NODE).attribute("cluster", "qw"));
    node.run("boot").succeeds();
    assert_eq!(variables(&node), [format!("ready/success/{NODE}")]);
    has(node.finding("signal-off")["message"].as_str().unwrap(), "enable-guest-attributes");

    node.gce.remove_config(CONFIG);
    node.run("boot").succeeds();
    node.run("signal slurmd").fails(1, "both off");
    node.vm.set_attribute("enable-guest-attributes", "TRUE");
    assert_eq!(
        node.run("signal slurmd --json").succeeds().json()["signals"]["guest_attribute"],
        "sent"
    );
}

#[test]
fn a_signal_that_nobody_got_is_a_failure() {
    let node = Node::compute();
    node.gce.remove_config(CONFIG);
    node.gce.add_fault(Fault::on("guest-attributes", Effect::status(500, "")));
    node.run("boot --timeout 1s").fails(69, "cannot write the guest attribute");
    assert_eq!(node.report()["signals"]["guest_attribute"], "failed");
}

#[test]
fn another_service_cannot_vouch_for_a_failed_boot() {
    let node = Node::compute();
    node.publish("!");
    node.run("boot").fails(78, "base64");
    node.run("signal myapp").succeeds();
    assert_eq!(node.vm.guest_attribute("oobe-service-ping/myapp").unwrap(), "READY");
    assert_eq!(variables(&node), [format!("ready/failure/{NODE}")]);
}

#[test]
fn a_lost_summary_or_a_lost_named_waiter_is_reported() {
    let node = Node::compute();
    node.vm.set_attribute("mill-runtime-config", CONFIG);
    let lost = node.gce.add_fault(Fault::on("mill/status", Effect::status(500, "")));
    node.run("boot --timeout 1s").succeeds();
    assert_eq!(node.report()["signals"]["guest_attribute"], "failed");
    node.gce.release(lost);

    node.gce.add_fault(Fault::on("/v1beta1/", Effect::Drop));
    node.run("boot --timeout 1s").succeeds();
    assert_eq!(node.finding("runtime-config-unreachable")["severity"], "warning");
    assert_eq!(node.report()["signals"]["waiter"], "failed");
    node.run("signal slurmd --failed why --timeout 1s").fails(69, "cannot write the variable");
}

#[test]
fn a_boot_that_is_still_signalling_keeps_a_newer_revision_in_the_report() {
    let node = Node::compute();
    let throttle =
        node.gce.add_fault(Fault::on("/variables", Effect::status(429, "")).method("POST"));
    let boot = node.spawn("boot");
    node.wait_until("the node was ready", || node.report()["phase"] == "ready");
    node.publish_conf("r2", &slurm_conf("Weight=2"));
    let installed = node.run("slurmconf --json").succeeds().json();
    node.gce.release(throttle);
    boot.finish().succeeds();
    assert_eq!(node.report()["digest"], installed["digest"]);
    assert_eq!(node.report()["signals"]["waiter"], "sent");
}
