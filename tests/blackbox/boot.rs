//! A whole boot, and the demo.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use serde_json::json;

use crate::archives::{bundle_of, file};
use crate::support::*;

#[test]
fn a_compute_node_boots_from_one_metadata_request() {
    let node = Node::compute();
    let printed = node.run("boot --json").succeeds().json();

    assert_eq!(printed, node.report());
    assert_eq!((&printed["format"], &printed["phase"]), (&json!(1), &json!("ready")));
    assert_eq!((&printed["role"], &printed["revision"]), (&json!("compute"), &json!("r1")));
    assert_eq!(printed["findings"], json!([]));
    assert_eq!(node.read("etc/slurm/slurm.conf"), slurm_conf(""));
    assert_eq!(node.read("etc/slurm/.commit_id"), "r1\n");
    assert_eq!(node.gce.requests_to("GET", "recursive=true").len(), 1);
    assert_eq!(
        fs::metadata(node.path("run/mill-agent/status.json")).unwrap().mode() & 0o777,
        0o644
    );
}

#[test]
fn each_role_reports_its_own_service() {
    for (name, service) in
        [("qw-control", "slurmctld"), ("qw-login", "slurmconf"), ("other", "slurmconf")]
    {
        let node = Node::named(name);
        node.run("boot").succeeds();
        assert_eq!(
            node.vm.guest_attribute(&format!("oobe-service-ping/{service}")).unwrap(),
            "READY"
        );
    }
}

#[test]
fn each_discrepancy_is_reported() {
    let node = Node::compute();
    node.publish_conf("r1", &slurm_conf("CoresPerSocket=4 RealMemory=16240 Gres=cuda:p100:1"));
    node.run("boot").fails(1, "Low RealMemory (reported:16041 < 100.00% of configured:16240)");
    let findings = node.report()["findings"].as_array().unwrap().clone();
    for topic in ["memory", "cpu", "gpu"] {
        let is_about = |f: &serde_json::Value| f["code"].as_str().unwrap().contains(topic);
        assert!(
            findings.iter().any(|f| is_about(f) && f["severity"] == "error"),
            "{topic}: {findings:?}"
        );
    }
}

#[test]
fn a_node_waits_for_its_gpu() {
    let node = Node::compute();
    node.publish_conf("r1", &slurm_conf("Gres=cuda:1"));
    node.vm.set_attribute("mill-join-timeout", "5m");
    let boot = node.spawn("boot");
    node.wait_until("it published its wait", || node.summary()["phase"] == "waiting");
    has(&node.run("status").succeeds().stdout, "waiting for the GPUs: 0 of the 1");
    assert_eq!(node.vm.guest_attribute(READINESS), None);
    assert!(node.gce.variables(CONFIG).is_empty());

    node.set_hardware(&format!("{HARDWARE} Gres=gpu:1"));
    boot.finish().succeeds();
    assert_eq!(node.summary()["phase"], "ready");
}

#[test]
fn a_saved_document_contacts_nothing() {
    let node = Node::compute();
    let bundle = bundle_of("saved", &[file("slurm.conf", &slurm_conf(""))]);
    let attributes = json!({"cluster": "qw", "qw_slurm_config": bundle});
    node.write(
        "saved.json",
        &json!({"instance": {"name": NODE, "attributes": attributes}}).to_string(),
    );

    run(node.command("boot").arg("--metadata").arg(node.path("saved.json"))).succeeds();
    assert_eq!(node.read("etc/slurm/.commit_id"), "saved\n");
    assert!(node.gce.requests().is_empty());

    node.write("saved.json", "{\"instance\": 5}");
    run(node.command("boot").arg("--metadata").arg(node.path("saved.json")))
        .fails(1, "not a recursive metadata");
}

#[test]
fn the_demo_boots_this_machine_and_contacts_nothing() {
    let node = Node::compute();
    let demo = || {
        let mut command = agent();
        command.envs(node.vm.env()).env("TMPDIR", node.scratch.path()).arg("demo");
        command
    };
    let text = run(&mut demo()).succeeds().stdout;
    let memory = run(agent().args(["probe", "--json"])).json()["memory_mib"].to_string();
    for part in
        ["etc/slurm/slurm.conf", "mill.automount", &memory, "No cloud was contacted or signalled"]
    {
        has(&text, part);
    }
    for suggestion in
        text.split("Try next").nth(1).unwrap().lines().filter(|l| l.contains("mill-agent"))
    {
        shell(node.scratch.path(), suggestion);
    }
    let report = run(demo().arg("--json")).succeeds().json();
    assert!(
        Path::new(report["folder"].as_str().unwrap()).join("root/etc/slurm/slurm.conf").exists()
    );
    assert!(node.gce.requests().is_empty());
}

#[test]
fn under_json_every_failure_is_one_document() {
    let node = Node::compute();
    node.publish("!");
    assert_eq!(node.run("boot --json").fails(78, "base64").json()["error"]["code"], 78);
    assert_eq!(node.run("boot --json --timeout soon").fails(2, "30s").json()["error"]["code"], 2);
}
