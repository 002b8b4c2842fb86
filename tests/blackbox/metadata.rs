//! Finding and reading the metadata server.

use std::net::TcpListener;

use gce_emulator::{Effect, Fault};

use crate::support::*;

fn transient_faults() -> [(Effect, &'static str); 8] {
    [
        (Effect::Drop, "connection was dropped"),
        (Effect::Stall, "stalled"),
        (Effect::Truncate, "cut short"),
        (Effect::Garbage, "lacks `Metadata-Flavor: Google`"),
        (Effect::status(200, "{}"), "wrong shape"),
        (Effect::status(429, ""), "429"),
        (Effect::status(500, ""), "500"),
        (Effect::status(503, "migrating"), "migrating"),
    ]
}

#[test]
fn transient_faults_are_retried() {
    for (effect, name) in transient_faults() {
        let node = Node::compute();
        let times = if name == "stalled" { 1 } else { 2 };
        let fault = node.gce.add_fault(Fault::on("recursive=true", effect).times(times));
        node.run("boot").succeeds();
        assert_eq!(node.gce.fault_hits(fault), times as usize, "{name}");
    }
}

#[test]
fn a_lasting_fault_is_named_at_the_deadline() {
    for (effect, cause) in transient_faults() {
        let node = Node::compute();
        node.gce.add_fault(Fault::on("recursive=true", effect));
        node.run("boot --timeout 1s").fails(69, cause);
        assert_eq!(node.report()["phase"], "failed");
    }
}

#[test]
fn refused_connections_are_retried() {
    let node = Node::compute();
    node.vm.refuse_connections();
    node.run("boot --timeout 300ms").fails(69, "Connection refused");
    let boot = node.spawn("boot");
    node.wait_until("the boot began", || node.report()["steps"][0]["state"] == "running");
    node.vm.accept_connections();
    boot.finish().succeeds();
}

#[test]
fn a_refusal_is_not_retried() {
    for (status, requests) in [(404, 1), (403, 2)] {
        let node = Node::compute();
        let fault = node.gce.add_fault(Fault::on("recursive=true", Effect::status(status, "")));
        node.run("boot").fails(1, &status.to_string());
        assert_eq!(node.gce.fault_hits(fault), requests);
    }
}

#[test]
fn proxies_are_ignored() {
    let (node, proxy) = (Node::compute(), TcpListener::bind("127.0.0.1:0").unwrap());
    let url = format!("http://{}", proxy.local_addr().unwrap());
    run(node
        .command("boot")
        .envs(["http_proxy", "HTTP_PROXY", "ALL_PROXY"].map(|name| (name, &url))))
    .succeeds();
    proxy.set_nonblocking(true).unwrap();
    assert!(proxy.accept().is_err());
}

#[test]
fn the_defaults_file_names_the_endpoints() {
    let node = Node::compute();
    let lines = node.vm.env().map(|(name, value)| format!("{name}=\"{value}\"\r\n"));
    node.write("etc/default/mill-agent", &lines.concat());
    run(node.command("boot").env_clear()).succeeds();
    assert_eq!(node.report()["signals"]["waiter"], "sent");
}

#[test]
#[ignore = "on GCE it would reach the real server; CI runs it where there is no network"]
fn off_gce_the_error_is_immediate() {
    let node = Node::compute();
    for words in ["boot", "slurmconf", "signal slurmd"] {
        let ran = run(node.command(words).env_clear()).fails(69, "not on Google Compute Engine");
        assert!(!ran.stderr.contains("tries"), "{}", ran.stderr);
    }
}
