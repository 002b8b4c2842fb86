//! `ssh` and `smoke-test`, with a stand-in for gcloud.

use std::os::unix::fs::symlink;

use crate::support::*;

const WAY: &str = "--tunnel-through-iap\n--project=example-lab\n--zone=us-central1-a\n";

/// Its gcloud prints its arguments, and exits with 7.
fn project() -> Project {
    let project = Project::new("");
    symlink(
        concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cloud/support/gcloud"),
        project.path("gcloud"),
    )
    .unwrap();
    project
}

#[test]
fn ssh_becomes_gcloud() {
    let project = project();
    assert_eq!(project.mill("ssh").exits(7).stdout, format!("compute\nssh\nhpc-login\n{WAY}"));
    let expected = format!("compute\nssh\nhpc-node-std-1\n{WAY}--command=ls -l\n");
    assert_eq!(project.mill("ssh std-1 -- ls -l").exits(7).stdout, expected);
    project.mill("ssh a;b").exits(2);
}

#[test]
fn the_smoke_test_is_the_agents_on_the_login_node() {
    let project = project();
    let command = "--command=sudo mill-agent smoke-test --class std --json";
    let expected = format!("compute\nssh\nhpc-login\n{WAY}{command}\n");
    assert_eq!(project.mill("smoke-test --class=std --json").exits(7).stdout, expected);
    project.mill("smoke-test --class=gpu").exits(2).says("there is no class `gpu`; there are std");
}

#[test]
fn a_missing_gcloud_is_named() {
    Project::new("").mill("ssh").exits(1).says("this needs gcloud");
}
