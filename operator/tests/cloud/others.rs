//! What is someone else's survives.

use gce_emulator::{Effect, Fault, Vm};
use serde_json::json;

use crate::support::*;

const POLICY: &str = "/v1/projects/example-lab";
const CAROL: &str = "user:carol@example.com";

#[test]
fn bindings_metadata_and_resources_outlive_the_cluster() {
    let project = Project::with_apis("users: [alice@example.com]");
    let mut policy = project.call("POST", &format!("{POLICY}:getIamPolicy"), json!({}));
    policy["version"] = 3.into();
    policy["bindings"].as_array_mut().unwrap().extend([
        json!({"role": "roles/compute.osLogin", "members": [CAROL]}),
        json!({
            "role": "roles/compute.osLogin", "members": ["user:alice@example.com"],
            "condition": {"title": "until May", "expression": "request.time < timestamp('2030-05-01T00:00:00Z')"},
        }),
    ]);
    project.call("POST", &format!("{POLICY}:setIamPolicy"), json!({"policy": policy}));
    for (key, value) in
        [("ssh-keys", "carol:ssh-ed25519 AAAA\n"), ("hpc_notes", "ünï\t\"x\""), ("empty", "")]
    {
        project.set_project_attribute(key, value);
    }
    project.call("POST", &format!("{ZONE}/disks"), json!({"name": "hpc-scratch"}));
    project.add_vm(Vm::new("hpc-viewer"));
    let before = project.inventory();

    project.up().succeeds();
    assert_eq!(project.roles("user:alice@example.com", "project").len(), 3);
    project.mill("destroy --yes --now --delete-data").succeeds();
    let mut after = project.inventory();
    after
        .as_object_mut()
        .unwrap()
        .retain(|path, _| !path.contains("roles/mill") && !path.contains("-final-"));
    assert_same(&after, &before, "after up and destroy");
}

#[test]
fn what_is_written_between_a_read_and_its_write_survives() {
    let project = Project::with_apis("");
    for (command, role) in [("up --yes --no-wait", "viewer"), ("destroy --yes", "compute.viewer")] {
        let metadata = Fault::on("setCommonInstanceMetadata", Effect::HoldRequest);
        // The first is the lease, and the second the settings.
        let faults = [
            metadata.clone(),
            metadata.after(1),
            Fault::on("example-lab:setIamPolicy", Effect::HoldRequest),
        ];
        let [lease, settings, policy] = faults.map(|fault| project.add_fault(fault.times(1)));
        let run = project.start(command);
        for (fault, key) in [(lease, "first"), (settings, "second")] {
            project.wait_for_hit(fault);
            project.set_project_attribute(key, command);
            project.release(fault);
        }
        project.wait_for_hit(policy);
        project.grant(&format!("roles/{role}"), CAROL, None);
        project.release(policy);
        run.finish().succeeds();

        assert_eq!(["first", "second"].map(|key| project.attribute(key).unwrap()), [command; 2]);
        assert_eq!(project.roles(CAROL, "project")[0], role);
        project.reading(command).succeeds();
    }
}

#[test]
fn a_fingerprint_conflict_may_come_in_the_operation() {
    let project = Project::with_apis("");
    let errors = [json!({"code": "CONDITION_NOT_MET", "message": "The fingerprint is stale."})];
    let operation = json!({"name": "o", "status": "DONE", "httpErrorStatusCode": 412, "error": {"errors": errors}});
    let conflict = Effect::status(200, &operation.to_string());
    project.add_fault(Fault::on("setCommonInstanceMetadata", conflict).times(1));
    project.up().succeeds();
    project.assert_settled();
}

#[test]
fn an_unmarked_namesake_is_never_changed_unless_adopted() {
    let project = Project::with_apis("");
    let disk = json!({"name": "hpc-data", "type": "pd-balanced", "sizeGb": "200"});
    project.call("POST", &format!("{ZONE}/disks"), disk.clone());
    assert_has(&project.refusal("not-ours"), &["disk hpc-data", "--adopt"]);
    project.reading("destroy --yes --delete-data").succeeds().says("mill did not make it");

    let id = project.data_disk_id();
    project.mill("up --yes --no-wait --adopt").succeeds().says("adopt disk hpc-data");
    assert_eq!(project.data_disk_id(), id);
    project.assert_settled();

    // A later disk of that name is a stranger again.
    project.mill("destroy --yes").succeeds();
    project.delete(&format!("{ZONE}/disks/hpc-data"));
    project.call("POST", &format!("{ZONE}/disks"), disk);
    project.refusal("not-ours");
}

#[test]
fn a_namesake_made_in_mid_run_is_not_taken_for_ours() {
    let project = Project::with_apis("");
    let fault =
        project.add_fault(Fault::on("/disks?", Effect::HoldRequest).body("hpc-data").times(1));
    let up = project.start("up --yes --no-wait");
    project.wait_for_hit(fault);
    project.call("POST", &format!("{ZONE}/disks"), json!({"name": "hpc-data"}));
    project.release(fault);
    up.finish().exits(1).says("already exists");
    assert!(project.look("vms/hpc-filer").is_null());
    project.mill("destroy --yes --delete-data").succeeds();
    assert!(!project.look(DATA_DISK).is_null());
}

#[test]
fn a_cluster_made_by_hand_is_not_destroyed() {
    let project = Project::with_apis("");
    project.add_vm(Vm::new("hpc-control"));
    project.add_node("hpc-node-std-1");
    project.reading("destroy --yes --now").exits(1).says("machine hpc-control");
}

#[test]
fn a_config_published_by_hand_is_not_overwritten() {
    let project = Project::with_apis("");
    project.set_project_attribute("hpc_slurm_config", "gs://bucket/config");
    assert_has(&project.refusal("not-ours"), &["hpc_slurm_config"]);
}
