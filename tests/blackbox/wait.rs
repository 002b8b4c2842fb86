//! `wait`, from one machine for others.

use std::process::Command;
use std::time::SystemTime;

use gce_emulator::{Effect, Fault};

use crate::support::*;

fn wait(from: &Node, arguments: &str) -> Command {
    let mut command = agent();
    command.envs(from.vm.env()).arg("wait").args(arguments.split(' '));
    command
}

#[test]
fn it_shows_each_phase_and_ends_when_all_are_ready() {
    let login = Node::named("qw-login");
    let waiting = Running::start(&mut wait(&login, "qw-node-std-[1-2]"));
    login.wait_until("it looked", || {
        login.gce.requests_to("GET", "instances/qw-node-std-2?").iter().any(|r| r.status.is_some())
    });
    let nodes = ["qw-node-std-1", "qw-node-std-2"].map(|name| login.neighbour(name));
    for node in &nodes {
        node.run("boot").succeeds();
    }
    let lines = waiting.finish().succeeds().stdout;
    for line in [
        "qw-node-std-2: there is no such VM yet\n",
        "qw-node-std-1: ready\n",
        "qw-node-std-2: ready\n",
    ] {
        has(&lines, line);
    }
    assert_eq!(
        run(&mut wait(&login, "qw-node-std-1 --json")).succeeds().json()["vms"][0]["phase"],
        "ready"
    );
}

#[test]
fn one_vm_is_read_every_six_seconds_at_most_even_when_that_fails() {
    let node = Node::compute();
    node.gce.add_fault(Fault::on("getGuestAttributes", Effect::status(429, "")).times(1));
    run(&mut wait(&node, &format!("{NODE} --timeout 15s"))).fails(69, "timed out after 15 s");
    let reads = node.gce.requests_to("GET", "getGuestAttributes");
    assert!(reads.len() >= 2);
    // The pauses are the agent's own, so a slow machine only makes them longer.
    assert!(reads.windows(2).all(|pair| (pair[1].at - pair[0].at).as_secs() >= 6));
}

#[test]
fn a_failure_ends_it_with_the_reason() {
    let node = Node::compute();
    node.publish_conf("r1", &slurm_conf("RealMemory=99999"));
    node.run("boot").fails(1, "Low RealMemory");
    run(&mut wait(&node, "qw-absent qw-node-std-1"))
        .fails(1, "qw-node-std-1: failed: Slurm drains");
}

#[test]
fn only_a_running_vms_fresh_status_is_trusted() {
    let node = Node::compute();
    let once = |more: &str| run(&mut wait(&node, &format!("{NODE} --timeout 0s{more}")));
    node.run("boot").succeeds();
    once(" --since 1h").succeeds();
    once(" --since now").fails(69, "has not reported since 2");
    node.vm.set_status("TERMINATED");
    once("").fails(69, "the VM is TERMINATED");
    node.vm.set_started(SystemTime::now());
    once("").fails(69, "has not reported since it started");
    node.run("boot").succeeds();
    once("").succeeds();
    node.run("shutdown").succeeds();
    once("").fails(69, "stopping");
}

#[test]
fn a_missing_permission_or_a_bad_name_is_named() {
    let node = Node::compute();
    node.gce.add_fault(Fault::on("/compute/v1/", Effect::status(403, "")));
    run(&mut wait(&node, NODE)).fails(1, "compute.instances.get");
    run(&mut wait(&node, "../x")).fails(2, "not a VM's name");
    run(&mut wait(&node, "n[1-60000]")).fails(2, "limit");
}
