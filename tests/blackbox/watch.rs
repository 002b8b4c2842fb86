//! `watch` and `shutdown`, as far as they go without Slurm. `tests/power` has the rest.

use gce_emulator::{Effect, Fault, Vm};
use serde_json::Value;

use crate::support::*;

const POLL: &str = "instance/preempted";

fn booted() -> Node {
    let node = Node::compute();
    node.run("boot").succeeds();
    node
}

fn status(node: &Node) -> Value {
    node.run("status --json").json()
}

fn has_finding(node: &Node, code: &str) -> bool {
    status(node)["findings"].as_array().unwrap().iter().any(|finding| finding["code"] == code)
}

fn revision(node: &Node) -> String {
    node.read("etc/slurm/.commit_id").trim().into()
}

#[test]
fn a_notice_is_heard_after_the_server_was_away() {
    let node = booted();
    let _watch = node.spawn("watch");
    node.wait_until("it polled", || node.gce.requests_to("GET", POLL).len() >= 2);
    node.vm.refuse_connections();
    node.vm.set_metadata("preempted", "TRUE");
    node.vm.accept_connections();
    node.wait_until("it said so", || node.summary()["phase"] == "stopping");
    has(node.summary()["reason"].as_str().unwrap(), "preempted");
    assert_eq!(node.vm.guest_attribute(READINESS), None);
    node.wait_until("the waiter lost it", || node.gce.variables(CONFIG).is_empty());
}

#[test]
fn an_error_page_is_no_notice_and_no_cause_to_spin() {
    for effect in [
        Effect::Garbage,
        Effect::status(503, "TRUE"),
        Effect::status(200, "<p>TRUE"),
        Effect::status(200, "FALSE"),
    ] {
        let node = booted();
        let fault = node.gce.add_fault(Fault::on(POLL, effect));
        let _watch = node.spawn("watch");
        node.wait_until("it polled on", || node.gce.fault_hits(fault) > 8);
        assert_eq!(node.report()["phase"], "ready");
        // The pauses are the agent's own, so a slow machine only makes them longer.
        let polls = node.gce.requests_to("GET", POLL);
        assert!((polls[8].at - polls[0].at).as_millis() > 1000);
    }
}

#[test]
fn a_shutdown_withdraws_readiness_and_is_no_preemption() {
    let node = booted();
    node.run("shutdown").succeeds();
    assert_eq!((node.vm.guest_attribute(READINESS), node.gce.variables(CONFIG).len()), (None, 0));
    assert_eq!(node.summary()["reason"], "the machine is shutting down");
    node.run("status --wait").fails(1, "stopping");
}

#[test]
fn the_deadline_comes_from_the_setting_or_the_api_and_is_never_guessed() {
    let vm = || Vm { preemptible: true, ..Vm::new(NODE).attribute("cluster", "qw") };
    let time_left = |vm: Vm| {
        let node = Node::with(vm);
        node.vm.set_started(
            std::time::SystemTime::now() - std::time::Duration::from_secs(13 * 3600 - 1800),
        );
        node.run("boot").succeeds();
        let _watch = node.spawn("watch");
        node.wait_until("it had read the API", || {
            let reads = node.gce.requests_to("GET", &format!("instances/{NODE}?"));
            !status(&node)["deadline"].is_null() || reads.iter().any(|read| read.status.is_some())
        });
        // This takes a later turn of the agent than the reply did.
        node.vm.set_metadata("maintenance-event", "TERMINATE_ON_HOST_MAINTENANCE");
        node.wait_until("it saw the maintenance", || has_finding(&node, "maintenance"));
        node.run("status").stdout.lines().find(|line| line.contains("time left")).map(String::from)
    };
    has(&time_left(vm()).unwrap(), " 11 h 2");
    assert_eq!(time_left(Vm { spot: true, ..vm() }), None);
    has(
        &time_left(Vm { spot: true, max_run_duration_s: Some(15 * 3600), ..vm() }).unwrap(),
        " 2 h 2",
    );
    has(
        &time_left(vm().attribute("mill-deadline", "2999-01-01T01:00:00+01:00")).unwrap(),
        "until 2999-01-01T00:00:00Z",
    );
}

#[test]
fn a_machine_that_is_behind_says_so_until_it_catches_up() {
    let node = Node::named("qw-login");
    node.run("boot").succeeds();
    let _watch = node.spawn("watch");
    node.publish_conf("r2", &slurm_conf(""));
    node.wait_until("it noticed", || has_finding(&node, "config-behind"));
    has(
        &node.run("banner").succeeds().stdout,
        "it has revision r1 of the config, and r2 is published",
    );
    assert_eq!(revision(&node), "r1");
    node.run("slurmconf").succeeds();
    assert!(!has_finding(&node, "config-behind"));
}

#[test]
fn the_controller_goes_first_and_the_others_follow() {
    let control = Node::named("qw-control");
    control.gce.set_project_attribute("qw_mill-follow-config", "true");
    let login = control.neighbour("qw-login");
    for machine in [&control, &login] {
        machine.run("boot").succeeds();
    }
    let _follower = login.spawn("watch");
    control.publish_conf("r2", &slurm_conf("Weight=2"));
    login.wait_until("it was behind", || has_finding(&login, "config-behind"));
    control.gce.clear_requests();
    login.wait_until("it asked again", || {
        control.gce.requests_to("GET", "getGuestAttributes").len() > 1
    });
    assert_eq!(revision(&login), "r1");

    let _leader = control.spawn("watch");
    login.wait_until("it followed", || revision(&login) == "r2");
    assert_eq!(revision(&control), "r2");

    control.publish_conf("r3", &slurm_conf("RealMemory=16G"));
    control.wait_until("it refused", || has_finding(&control, "config-refused"));
    control.publish("!");
    login.wait_until("it refused", || has_finding(&login, "config-refused"));
    assert_eq!([revision(&control), revision(&login)], ["r2", "r2"]);
}

#[test]
fn a_machine_that_is_ahead_of_the_controller_says_so() {
    let control = Node::named("qw-control");
    control.run("boot").succeeds();
    control.publish_conf("r2", &slurm_conf(""));
    let node = control.neighbour(NODE);
    node.run("boot").succeeds();
    let _watches = [&control, &node].map(|machine| machine.spawn("watch"));
    node.wait_until("it differed", || has_finding(&node, "config-differs"));
    control.run("slurmconf").succeeds();
    node.wait_until("they agreed", || !has_finding(&node, "config-differs"));
}

#[test]
fn a_controller_in_another_zone_is_found_by_its_full_name_or_reported() {
    let control = Node::named("qw-control");
    control.gce.set_project_attribute("qw_mill-follow-config", "true");
    let vm = Vm { zone: "europe-west4-a".into(), ..Vm::new("qw-login") };
    let login = Node {
        vm: control.gce.add_vm(vm.attribute("cluster", "qw")),
        ..control.neighbour("qw-spare")
    };
    for machine in [&control, &login] {
        machine.run("boot").succeeds();
    }
    let _watches = [&control, &login].map(|machine| machine.spawn("watch"));
    let full_name = format!("qw-control(qw-control.{}.c.lab.internal)", Vm::new("any").zone);
    let conf = slurm_conf("").replace("qw-control", &full_name);
    control.publish_conf("r2", &conf);
    login.wait_until("it said so", || has_finding(&login, "controller-unknown"));
    has(&login.run("status").stdout, "there is no VM qw-control in europe-west4-a");

    login.run("slurmconf").succeeds();
    control.publish_conf("r3", &conf);
    login.wait_until("it followed", || revision(&login) == "r3");
    assert!(!has_finding(&login, "controller-unknown"));
}
