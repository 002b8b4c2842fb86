//! The munge key and the host key: made once, and seen only by Secret Manager.

use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};
use gce_emulator::{Effect, Fault, Secret};
use serde_json::Value;

use crate::support::*;

const SECRETS: &str = "/v1/projects/example-lab/secrets";

/// In base64.
fn first_version(project: &Project, name: &str) -> String {
    let reply = project.get(&format!("{SECRETS}/{name}/versions/1:access"));
    reply["payload"]["data"].as_str().unwrap().into()
}

#[test]
fn no_output_file_or_other_request_has_a_secret() {
    let project = Project::new("");
    let refusal = Effect::status(400, r#"{"error": {"code": 400, "message": "No."}}"#);
    project.add_fault(Fault::on(":addVersion", refusal).times(1));
    let mut seen = project.up().exits(1).to_string();
    for command in ["plan", "plan --json", "up -y --no-wait --json", "status", "status --json"] {
        seen += &project.mill(command).to_string();
    }
    assert!(!project.stats().calls.contains_key("secretmanager.versions.access"));

    let files: Vec<_> =
        fs::read_dir(project.path("")).unwrap().map(|f| f.unwrap().file_name()).collect();
    assert_eq!(files, ["hpc.cluster.yaml"]);
    let (sent, others): (Vec<_>, Vec<_>) =
        project.requests().into_iter().partition(|request| request.path.ends_with(":addVersion"));
    seen += &format!("{others:?}{}", project.inventory());
    assert_eq!(sent.len(), 3);
    for request in sent {
        let body: Value = serde_json::from_str(&request.body).unwrap();
        assert!(!seen.contains(&body["payload"]["data"].as_str().unwrap()[..40]));
    }
    assert!(!seen.contains("PRIVATE KEY"));
}

#[test]
fn each_cluster_has_keys_of_its_own() {
    let keys = [(); 2].map(|()| {
        let project = Project::with_cluster("");
        ["hpc-munge", "hpc-host-key"]
            .map(|name| BASE64_STANDARD.decode(first_version(&project, name)).unwrap())
    });
    let [munge, host_key] = &keys[0];
    assert_eq!(munge.len(), 128);
    assert!(host_key.starts_with(b"-----BEGIN OPENSSH PRIVATE KEY-----\n"));
    assert!(*munge != keys[1][0] && *host_key != keys[1][1]);
}

#[test]
fn a_newer_version_does_not_move_the_pin() {
    let project = Project::with_cluster("");
    project.add_secret("hpc-munge", Secret::new("newer"));
    project.assert_settled();
}

#[test]
fn a_key_that_the_machines_use_is_not_made_anew() {
    let project = Project::with_cluster("");
    project.delete(&format!("{SECRETS}/hpc-munge"));
    assert_has(&project.refusal("change-refused"), &["hpc-munge/versions/1", "lock them out"]);
}

#[test]
fn a_key_in_a_published_config_is_not_in_the_diff() {
    let project = Project::with_cluster("");
    let mut tree = project.bundle().tree;
    let mut key = tree.0[std::path::Path::new("slurm.conf")].clone();
    if let mill_core::bundle::Entry::File { contents, .. } = &mut key {
        *contents = b"hunter2".as_slice().into();
    }
    tree.0.insert("munge.key".into(), key);
    let packed = mill_core::bundle::pack(&tree, Some("by-hand")).unwrap();
    project.set_project_attribute("hpc_slurm_config", str::from_utf8(&packed).unwrap());
    let plan = project.mill("plan").exits(3).says("munge.key");
    assert!(!plan.to_string().contains("hunter2"));
}
