//! Least privilege for the machines, and people's access.

use serde_json::{Value, json};

use crate::support::*;

const ALICE: &str = "user:alice@example.com";
const USERS: &str = "users: [alice@example.com]";
const OF_USERS: [&str; 3] = ["millReader", "compute.osLogin", "iap.tunnelResourceAccessor"];
const ROLES: &str = "/v1/projects/example-lab/roles";

fn account(role: &str) -> String {
    format!("serviceAccounts/hpc-{role}@example-lab.iam.gserviceaccount.com")
}

fn permissions(project: &Project, role: &str) -> Vec<String> {
    let all = project.look(&format!("roles/{role}"))["includedPermissions"].take();
    let mut all: Vec<String> = serde_json::from_value(all).unwrap();
    all.sort();
    all
}

#[test]
fn the_machines_get_the_guides_roles_and_no_more() {
    let (project, by_hand) = (Project::with_cluster(""), Project::new(""));
    by_hand.use_guide_roles("hpc");
    for part in ["serviceAccounts/", "roles/", "policies/"] {
        assert_eq!(project.paths(part), by_hand.paths(part));
    }
    for path in project.paths("policies/") {
        assert_eq!(project.look(&path), by_hand.look(&path), "{path}");
    }
    for role in ["millReader", "millPower"] {
        assert_eq!(permissions(&project, role), permissions(&by_hand, role));
    }
}

#[test]
fn users_may_enter_the_login_node_and_admins_every_machine() {
    let project = Project::with_cluster(&format!("{USERS}\nadmins: [group:ops@example.com]"));
    let may_use = |member| {
        let all = ["login", "control", "filer", "compute"];
        all.map(|role| project.roles(member, &account(role)) == ["iam.serviceAccountUser"])
    };
    assert_eq!(project.roles(ALICE, "project"), OF_USERS);
    assert_eq!(may_use(ALICE), [true, false, false, false]);
    assert_eq!(project.roles("group:ops@example.com", "project")[1], "compute.osAdminLogin");
    assert_eq!(may_use("group:ops@example.com"), [true; 4]);

    project.write_file("users: [group:ops@example.com]");
    project.up().succeeds().says("revoke from");
    assert_eq!((project.roles(ALICE, "project"), may_use(ALICE)), (vec![], [false; 4]));
    assert_eq!(project.roles("group:ops@example.com", "project"), OF_USERS);
    assert_eq!(may_use("group:ops@example.com"), [true, false, false, false]);
    project.assert_settled();
}

#[test]
fn a_role_that_a_user_had_before_stays() {
    let project = Project::new(USERS);
    project.grant("roles/compute.osLogin", ALICE, None);
    project.up().succeeds();
    project.mill("destroy --yes").succeeds();
    assert_eq!(project.roles(ALICE, "project"), ["compute.osLogin"]);
}

#[test]
fn a_user_of_two_clusters_keeps_access_until_both_are_gone() {
    let project = Project::with_cluster(USERS);
    let other = project.write_other_file("hpc-2", USERS);
    project.mill(&format!("up --yes --no-wait {other}")).succeeds();
    project.assert_settled();

    project.mill("destroy --yes --delete-data").succeeds();
    assert_eq!(project.roles(ALICE, "project"), OF_USERS);
    project.reading(&format!("plan {other}")).succeeds();
    project.mill(&format!("destroy --yes {other}")).succeeds();
    assert_eq!(project.roles(ALICE, "project"), [""; 0]);
}

#[test]
fn an_account_that_iam_does_not_see_yet_is_waited_for() {
    let project = Project::new("");
    project.configure(|options| options.new_account_ms = 1500);
    project.up().succeeds();
    assert!(project.stats().statuses.contains_key(&400));
    project.assert_settled();
}

#[test]
fn a_rerun_waits_for_an_account_that_it_cannot_see_yet() {
    let project = Project::with_apis("");
    project.configure(|options| options.new_account_ms = 3000);
    project.start("up --yes").wait_for("done    create account");
    project.up().succeeds();
    project.assert_settled();
}

#[test]
fn a_soft_deleted_role_is_brought_back() {
    let project = Project::with_cluster("");
    let needed = permissions(&project, "millPower");
    project.mill("destroy --yes").succeeds();
    let other = json!({"includedPermissions": ["compute.zones.get"]});
    project.call("PATCH", &format!("{ROLES}/millPower"), other);
    project.delete(&format!("{ROLES}/millPower"));
    project.up().succeeds().says("undelete it");
    assert_eq!(project.look("roles/millPower")["deleted"], Value::Null);
    assert_eq!(
        permissions(&project, "millPower"),
        [needed, vec!["compute.zones.get".into()]].concat()
    );
    project.assert_settled();
}

#[test]
fn someone_elses_role_of_that_name_is_not_changed() {
    let project = Project::with_apis("");
    let role = json!({"includedPermissions": ["compute.instances.delete"]});
    project.call("POST", ROLES, json!({"roleId": "millReader", "role": role}));
    assert_has(&project.refusal("not-ours"), &["role millReader"]);
}
