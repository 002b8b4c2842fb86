//! The data disk: never blank in an old one's place, and restored from a snapshot.

use serde_json::json;

use crate::support::*;

fn take_snapshot(project: &Project, name: &str) {
    project.call("POST", &format!("{ZONE}/disks/hpc-data/createSnapshot"), json!({"name": name}));
}

fn lose_the_disk(project: &Project) {
    project.delete(&format!("{ZONE}/instances/hpc-filer"));
    project.delete(&format!("{ZONE}/disks/hpc-data"));
}

#[test]
fn a_disk_that_is_gone_is_restored_only_from_a_snapshot_named_anew() {
    let project = Project::with_cluster("");
    take_snapshot(&project, "monday");
    lose_the_disk(&project);
    assert_has(&project.refusal("data-disk-gone"), &["no blank one", "from-snapshot"]);

    project.write_file("data: {from-snapshot: monday}");
    project.up().succeeds();
    assert_has(&project.look(DATA_DISK)["sourceSnapshot"].to_string(), &["/monday"]);
    project.assert_settled();

    // The line is still in the file, and would bring back old homes unasked.
    lose_the_disk(&project);
    project.refusal("data-disk-gone");
}

#[test]
fn a_disk_that_went_after_destroy_is_missed_too() {
    let project = Project::with_cluster("");
    project.mill("destroy --yes").succeeds();
    project.delete(&format!("{ZONE}/disks/hpc-data"));
    assert_has(&project.refusal("data-disk-gone"), &["mill destroy"]);
    project.mill("destroy --yes").succeeds();
    project.up().succeeds();
}

#[test]
fn a_snapshot_never_replaces_a_disk_that_exists() {
    let project = Project::with_cluster("");
    take_snapshot(&project, "monday");
    project.write_file("data: {from-snapshot: monday}");
    let plan = project.reading("plan --json").succeeds();
    assert_has(&plan.finding("note", "snapshot-unusable"), &["exists", "monday"]);
    lose_the_disk(&project);
    project.up().succeeds();
}

#[test]
fn a_snapshot_that_will_not_do_is_refused() {
    let project = Project::with_cluster("");
    take_snapshot(&project, "monday");
    for (data, why) in [
        ("data: {from-snapshot: sunday}", "snapshot sunday does not exist"),
        ("data: {from-snapshot: monday, size: 100GB}", "needs `size: 200GB` or more"),
    ] {
        let other = project.write_other_file("copy", data);
        project.reading(&format!("up --yes {other}")).exits(1).says(why);
    }
}
