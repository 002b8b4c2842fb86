//! Application Default Credentials, and none at all.

use std::fs;

use gce_emulator::{Effect, Fault};
use serde_json::json;

use crate::support::*;

const GCLOUD_FILE: &str = ".config/gcloud/application_default_credentials.json";
const TOKEN: &str = "user:bob@example.com";

/// Writes a user's credentials, whose token server is the emulator and gives this reply.
fn log_in(project: &Project, file: &str, reply: Effect) {
    let credentials = json!({
        "type": "authorized_user", "client_id": "id", "client_secret": "hunter2",
        "refresh_token": "hunter3", "token_uri": format!("http://{}/oauth-token", project.address()),

    });
    fs::create_dir_all(project.path(file).parent().unwrap()).unwrap();
    fs::write(project.path(file), credentials.to_string()).unwrap();
    project.add_fault(Fault::on("/oauth-token", reply));
    project.grant("roles/owner", TOKEN, None);
}

fn token() -> Effect {
    let reply = json!({"access_token": TOKEN, "token_type": "Bearer", "expires_in": 3600});
    Effect::status(200, &reply.to_string())
}

fn plan(project: &Project, file: Option<&str>) -> Outcome {
    let mut command = project.command("plan");
    command.env_remove("CLOUDSDK_AUTH_ACCESS_TOKEN");
    command.envs(file.map(|file| ("GOOGLE_APPLICATION_CREDENTIALS", file)));
    let outcome = Running::start(&mut command).finish();
    assert!(!outcome.to_string().contains("hunter"), "{outcome}");
    outcome
}

#[test]
fn the_default_credentials_come_from_either_file() {
    for (file, variable) in [(GCLOUD_FILE, None), ("key.json", Some("key.json"))] {
        let project = Project::new("");
        log_in(&project, file, token());
        plan(&project, variable).exits(3);
        assert_eq!(project.requests_to("POST", "/oauth-token").len(), 1);
        assert_eq!(Vec::from_iter(project.stats().callers.into_keys()), ["bob@example.com"]);
    }
}

#[test]
fn a_token_in_the_environment_wins() {
    let project = Project::new("");
    log_in(&project, GCLOUD_FILE, token());
    project.mill("plan").exits(3);
    assert_eq!(project.requests_to("POST", "/oauth-token").len(), 0);
}

#[test]
fn credentials_that_are_refused_or_damaged_say_how_to_log_in() {
    let project = Project::new("");
    log_in(&project, GCLOUD_FILE, Effect::status(400, r#"{"error": "invalid_grant"}"#));
    plan(&project, None).exits(78).says("gcloud auth application-default login");
    fs::write(project.path(GCLOUD_FILE), r#"{"refresh_token": "hunter3"#).unwrap();
    plan(&project, None).exits(78).says("gcloud auth application-default login");
    plan(&project, Some("missing.json")).exits(78).says("missing.json");
}

#[test]
fn an_expired_token_is_named() {
    let outcome = Project::new("").mill_as("ya29.stale", "plan").exits(78);
    assert!(!outcome.says("invalid authentication credentials").to_string().contains("ya29"));
}

/// The metadata server is still the emulator, where a call to it would show.
#[test]
fn with_none_it_fails_at_once_and_calls_nobody() {
    let project = Project::new("");
    for arguments in ["plan", "up --yes", "status", "list", "destroy --yes"] {
        let mut command = project.command(arguments);
        command.env_remove("CLOUDSDK_AUTH_ACCESS_TOKEN").env("NO_GCE_CHECK", "true");
        Running::start(&mut command).finish().exits(78).says("there are no credentials");
    }
    assert_eq!(project.requests().len(), 0);
}
