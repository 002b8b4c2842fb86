//! `status`, `list` and `demo`.

use gce_emulator::Vm;
use serde_json::json;

use crate::support::*;

#[test]
fn status_follows_a_clusters_life() {
    let project = Project::new("");
    project.reading("status").exits(1).says("does not exist; `mill up` makes it");
    project.up().succeeds();
    project.reading("status").exits(1).says("is not ready").says("has not reported yet");
    project.report_ready();
    project.add_node("hpc-node-std-2");
    (project.reading("status").succeeds())
        .says("hpc (example-lab, us-central1-a) is ready")
        .says("images/burrmill-compute-v1")
        .says("std 1 of 4");
    project.mill("destroy --yes --now").succeeds();
    project.reading("status").exits(1).says("is destroyed but for its data");
}

#[test]
fn a_user_sees_each_machines_reason_and_findings() {
    let project = Project::with_cluster("users: [alice@example.com]");
    let finding = json!({"severity": "warning", "code": "config-refused", "message": "a\x1b[2Jb"});
    project.report("hpc-filer", json!({"findings": [finding]}));
    project.report("hpc-control", json!({"phase": "failed", "reason": "no munge key"}));
    project.vm("hpc-login").set_status("TERMINATED");

    let status = project.mill_as("user:alice@example.com", "status --json").exits(1);
    let expected = [
        "hpc-filer RUNNING ready ",
        "hpc-control RUNNING failed no munge key",
        "hpc-login TERMINATED null the VM is TERMINATED",
    ];
    assert_eq!(status.rows("machines", &["name", "status", "phase", "detail"]), expected);
    let text = project.mill("status").says("hpc-filer: warning").stdout;
    assert!(!text.contains('\x1b'));
}

#[test]
fn list_has_every_cluster_of_the_project() {
    let project = Project::new("");
    project.reading("list").succeeds().says("example-lab has no cluster");
    project.up().succeeds();
    project.set_project_attribute("old_slurm_config", "by hand");
    project.set_project_attribute("bad_cluster_record", "{");
    let list = project.reading("list --project=example-lab --json").succeeds();
    let expected = ["bad null unreadable", "hpc us-central1-a up", "old null not-adopted"];
    assert_eq!(list.rows("clusters", &["name", "zone", "state"]), expected);

    project.add_vm(Vm::new("old-control"));
    let old = project.write_other_file("old", "");
    project.reading(&format!("status {old}")).says("`mill up --adopt` takes it over");
}

#[test]
fn the_demo_calls_nobody_and_shows_what_up_would_do() {
    let project = Project::new("");
    let demo = |arguments| {
        Running::start(project.command(arguments).env_remove("CLOUDSDK_AUTH_ACCESS_TOKEN")).finish()
    };
    demo("demo").succeeds().says("NodeName=hpc-node-l4-").says("create machine hpc-filer");
    let shown = demo("demo --json").succeeds();
    assert_eq!(project.requests().len(), 0);

    let sample = shown.json()["file"].as_str().unwrap().replace("my-project", "example-lab");
    std::fs::write(project.path("hpc.cluster.yaml"), sample).unwrap();
    let done = project.mill("up --yes --no-wait --json").succeeds().changes();
    assert_eq!(done.join("\n"), shown.changes().join("\n").replace("my-project", "example-lab"));
}
