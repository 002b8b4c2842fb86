//! How `up` ends: when the machines are ready with the new config, or with the agent's reason.

use serde_json::{Value, json};

use crate::support::*;

const WAITING: &str = "has not reported yet";

fn refusal(severity: &str, message: &str, running: &str) -> Value {
    let finding = json!({"severity": severity, "code": "config-refused", "message": message});
    json!({"revision": running, "digest": null, "findings": [finding]})
}

#[test]
fn it_ends_when_all_are_ready() {
    let project = Project::new("");
    let mut up = project.start("up --yes");
    up.wait_for(WAITING);
    project.report("hpc-login", json!({"phase": "waiting", "waiting_for": "the share"}));
    up.wait_for("hpc-login: waiting for the share");
    project.report_ready();
    assert_eq!(up.finish().succeeds().stdout, "hpc is ready. Log in with: mill ssh\n");
    assert_eq!(project.reading("up --json").succeeds().json()["ready"], true);
}

#[test]
fn it_ends_with_the_agents_reason() {
    let project = Project::with_cluster("");
    // A machine may fail before it has any config.
    let failed = json!({"phase": "failed", "reason": "no munge key\x1b[2J", "revision": null, "digest": null});
    project.report("hpc-control", failed);
    let outcome = project.reading("up").exits(1).says("hpc-control: failed: no munge key");
    assert!(!outcome.to_string().contains('\x1b'));
}

#[test]
fn a_timeout_names_what_it_waited_for() {
    let project = Project::with_cluster("");
    project.report_ready();
    let waiting =
        json!({"phase": "waiting", "waiting_for": "the share", "revision": null, "digest": null});
    project.report("hpc-login", waiting);
    project.mill("up --timeout=1s").exits(69).says("hpc-login: waiting for the share");
}

#[test]
fn a_new_config_is_live_when_it_returns() {
    let project = Project::with_cluster("");
    project.report_ready();
    project.edit_file("count: 4", "count: 5");
    let mut up = project.start("up --yes");
    up.wait_for("hpc-control: waiting for the config");
    project.report("hpc-control", json!({}));
    up.wait_for("hpc-control: ready");
    up.wait_for("hpc-login: waiting for the config");
    project.report("hpc-login", json!({}));
    up.finish().succeeds().says("hpc is ready");
}

#[test]
fn a_login_node_that_never_names_a_later_config_is_not_waited_for() {
    let project = Project::with_cluster("");
    project.report_ready();
    project.report("hpc-login", json!({"revision": "old", "kept_current": false}));
    project.reading("up").succeeds().says("hpc is ready");
}

#[test]
fn a_config_that_the_controller_refuses_is_put_back() {
    let project = Project::with_cluster("");
    project.report_ready();
    let (packed, old) = (project.attribute("hpc_slurm_config"), project.bundle().revision);
    project.edit_file("count: 4", "count: 5");
    let mut up = project.start("up --yes");
    up.wait_for("hpc-login: waiting for the config");

    // The login node may be seen first, and it doesn't know why.
    let new = project.bundle().revision;
    let hearsay = format!("the controller refused revision {new} of the config");
    project.report("hpc-login", refusal("warning", &hearsay, &old));
    let looks = || project.requests_to("GET", "hpc-login/getGuestAttributes").len();
    let seen = looks();
    assert!(project.wait_until(TIMEOUT, || looks() > seen));
    let reason = format!("revision {new} of the config was not taken: slurmctld dies of it");
    project.report("hpc-control", refusal("error", &reason, &old));

    up.finish()
        .exits(1)
        .says("slurmctld dies of it")
        .says("previous Slurm config is published again");
    assert_eq!(project.attribute("hpc_slurm_config"), packed);
    project.mill("plan").exits(3);
}

#[test]
fn a_status_from_before_a_restart_does_not_count() {
    let project = Project::with_cluster("");
    project.report_ready();
    project.write_file("login: {high: e2-standard-4}");
    let mut up = project.start("up --yes");
    up.wait_for("hpc-login: running, and has not reported since it started");
    project.report_ready();
    up.finish().succeeds();
}
