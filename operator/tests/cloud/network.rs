//! A cluster in a subnet that exists already.

use gce_emulator::{Effect, Fault};
use serde_json::json;

use crate::support::*;

const SHARED: &str = "network: {subnet: shared}";

fn add_subnet(project: &Project, range: &str, has_google_access: bool) {
    let network = json!({"name": "campus", "autoCreateSubnetworks": false});
    project.call("POST", &format!("{COMPUTE}/global/networks"), network);
    let subnet = json!({
        "name": "shared", "network": "global/networks/campus", "ipCidrRange": range,
        "privateIpGoogleAccess": has_google_access,
    });
    project.call("POST", &format!("{REGION}/subnetworks"), subnet);
}

#[test]
fn it_is_used_by_name_or_path_and_left_as_it_was() {
    for name in ["shared", "projects/example-lab/regions/us-central1/subnetworks/shared"] {
        let project = Project::with_apis(&format!("network: {{subnet: {name}}}"));
        add_subnet(&project, "10.9.0.0/24", true);
        let subnet = project.look("regions/us-central1/subnetworks/shared");
        project.up().succeeds();
        project.assert_settled();

        assert_eq!(project.paths("etworks/").len(), 2);
        assert_eq!(project.paths("routers/"), [""; 0]);
        let rule = project.look("global/firewalls/hpc-internal");
        assert_eq!([&rule["sourceRanges"][0], &rule["targetTags"][0]], ["10.9.0.0/24", "hpc"]);
        let address = project.look("regions/us-central1/addresses/hpc-filer");
        assert_eq!(project.look("vms/hpc-filer")["ip"], address["address"]);
        assert_eq!(project.attribute("hpc_mill-node-subnet").unwrap(), name);

        project.mill("destroy --yes").succeeds();
        assert_eq!(project.look("regions/us-central1/subnetworks/shared"), subnet);
        assert_eq!(project.paths("firewalls/"), [""; 0]);
    }
}

#[test]
fn one_that_will_not_do_is_refused() {
    assert_has(&Project::with_apis(SHARED).refusal("subnet-unusable"), &["is not in us-central1"]);
    let far = "network: {subnet: projects/example-lab/regions/europe-west4/subnetworks/shared}";
    for (file, range, has_google_access, why) in [
        (SHARED, "10.9.0.0/24", false, "--enable-private-ip-google-access"),
        (SHARED, "10.9.0.0/29", true, "too small for 4 nodes"),
        (far, "10.9.0.0/24", true, "is not in us-central1"),
    ] {
        let project = Project::with_apis(file);
        add_subnet(&project, range, has_google_access);
        assert_has(&project.refusal("subnet-unusable"), &[why]);
    }
}

#[test]
fn another_projects_firewall_is_left_to_its_owner() {
    let path = "projects/host-project/regions/us-central1/subnetworks/shared";
    let project = Project::with_apis(&format!("network: {{subnet: {path}}}"));
    let subnet = json!({
        "network": "projects/host-project/global/networks/campus",
        "ipCidrRange": "10.9.0.0/24", "privateIpGoogleAccess": true,
    });
    project.add_fault(Fault::on(path, Effect::status(200, &subnet.to_string())));
    let plan = project.reading("plan --json").exits(3);
    assert!(!plan.changes().concat().contains("firewall"), "{plan}");
    let needs = ["host-project", "35.235.240.0/20", "roles/compute.networkUser", "hpc-control@"];
    assert_has(&plan.finding("warning", "subnet-unusable"), &needs);
}

#[test]
fn running_machines_do_not_move_to_it() {
    let project = Project::with_cluster("");
    add_subnet(&project, "10.9.0.0/24", true);
    project.write_file(SHARED);
    assert_has(&project.refusal("change-refused"), &["from the subnet cluster-hpc to shared"]);
}

#[test]
fn a_cluster_with_no_machines_yet_moves_to_it() {
    let project = Project::new("");
    let no_room = ["n2-standard-2", "e2-medium", "e2-standard-2"].map(|name| (name.into(), 0));
    project.configure(|options| options.stock = no_room.into());
    project.up().exits(1);
    project.configure(|options| options.stock.clear());
    add_subnet(&project, "10.9.0.0/24", true);
    project.write_file(SHARED);
    project.up().succeeds();
    for rule in project.paths("firewalls/") {
        assert_has(&project.look(&rule)["network"].to_string(), &["/campus"]);
    }
    assert_eq!(project.look("vms/hpc-filer")["ip"], "10.9.0.2");
    project.assert_settled();
}
