//! What an install keeps and refuses, as far as that goes without Slurm. `tests/power` and
//! `tests/cluster` have the rest.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};

use crate::archives::{bundle_of, file, with_mode};
use crate::support::*;

const FALLBACK_FILE: &str = "var/lib/mill-agent/fallback-config.json";

fn chmod(node: &Node, path: &str, mode: u32) {
    fs::set_permissions(node.path(path), Permissions::from_mode(mode)).unwrap();
}

#[test]
fn no_role_is_ready_on_a_config_that_slurm_cannot_read() {
    for (name, service, code) in
        [("qw-login", "slurmconf", 78), ("qw-control", "slurmctld", 78), (NODE, "slurmd", 1)]
    {
        let node = Node::named(name);
        node.publish_conf("r1", &slurm_conf("RealMemory=16G"));
        node.run("boot").fails(code, "slurm.conf:8");
        has(&node.vm.guest_attribute(&format!("oobe-service-ping/{service}")).unwrap(), "FAILED");
        node.publish_conf("r2", &slurm_conf(""));
        node.run("boot").succeeds();
    }
}

#[test]
fn local_secrets_outlive_installs_and_other_files_do_not() {
    let node = Node::named("qw-control");
    let conf = file("slurm.conf", &slurm_conf(""));
    node.publish(&bundle_of("r1", &[conf.clone(), with_mode("hooks/control.d/old", 0o700)]));
    node.run("slurmconf").succeeds();
    let secrets = [
        ("slurm.key", 0o600),
        ("slurmdbd.conf", 0o600),
        ("jwt_hs256.key", 0o644),
        ("acct_gather.conf", 0o640),
        ("tls/ctld.pem", 0o644),
        ("vault/token", 0o644),
    ];
    for (name, mode) in secrets {
        node.write(&format!("etc/slurm/{name}"), name);
        chmod(&node, &format!("etc/slurm/{name}"), mode);
    }
    chmod(&node, "etc/slurm/vault", 0o700);
    assert_eq!(node.run("slurmconf --json").succeeds().json()["changed"], false);

    node.write("etc/slurm/tls/notes", "no secret");
    for revision in ["r2", "r3"] {
        node.publish_conf(revision, &slurm_conf(""));
        node.run("slurmconf").succeeds();
    }
    let mode_of = |name: &str| node.path("etc/slurm").join(name).metadata().unwrap().mode() & 0o777;
    for (name, mode) in secrets {
        assert_eq!((node.read(&format!("etc/slurm/{name}")), mode_of(name)), (name.into(), mode));
    }
    assert_eq!(mode_of("vault"), 0o700);
    assert_eq!(files_in(&node.path("etc/slurm")).len(), secrets.len() + 2);

    node.publish(&bundle_of("r4", &[conf, file("slurmdbd.conf", "published")]));
    node.run("slurmconf").succeeds();
    assert_eq!(node.read("etc/slurm/slurmdbd.conf"), "published");
}

/// A controller that has refused `r2`, and a VM with the attribute that `power resume` would add.
fn node_made_after_a_refusal(control: &Node) -> Node {
    control.gce.set_project_attribute("qw_mill-follow-config", "true");
    control.run("boot").succeeds();
    control.write("etc/slurm/jwt_hs256.key", "local");
    let _watch = control.spawn("watch");
    control.publish_conf("r2", &slurm_conf("RealMemory=16G"));
    control.wait_until("it refused", || control.path(FALLBACK_FILE).exists());
    let node = control.neighbour(NODE);
    node.vm.set_attribute("qw_slurm_config_fallback", &control.read(FALLBACK_FILE));
    node
}

#[test]
fn a_new_node_gets_the_controllers_config_in_place_of_a_refused_one() {
    let control = Node::named("qw-control");
    let node = node_made_after_a_refusal(&control);
    node.run("boot").succeeds();
    assert_eq!(node.report()["digest"], control.report()["digest"]);
    assert!(!node.path("etc/slurm/jwt_hs256.key").exists());
    has(node.finding("config-refused")["message"].as_str().unwrap(), "refused revision r2");
    assert_eq!(node.run("slurmconf --json").succeeds().json()["revision"], "r1");

    control.publish_conf("r3", &slurm_conf(""));
    assert_eq!(node.run("slurmconf --json").succeeds().json()["revision"], "r3");
    let _watch = control.spawn("watch");
    control.wait_until("the offer ended", || !control.path(FALLBACK_FILE).exists());
}

#[test]
fn a_new_node_fails_if_the_controllers_config_is_too_big_to_hand_over() {
    let control = Node::named("qw-control");
    let noise: String = std::iter::repeat_with(fastrand::alphanumeric).take(400_000).collect();
    let entries = [file("slurm.conf", &slurm_conf("")), file("data", &noise)];
    control.gce.put_object("configs", "r1", gce_emulator::Object::new(bundle_of("r1", &entries)));
    control.publish("gs://configs/r1");
    let node = node_made_after_a_refusal(&control);
    node.run("boot").fails(78, "the controller refused revision r2");
    assert!(!node.path("etc/slurm").exists());
}
