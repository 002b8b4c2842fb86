//! The host key that `gcloud compute ssh` finds in the guest attributes.

use gce_emulator::Secret;

use crate::support::*;

const ATTRIBUTE: &str = "hostkeys/ssh-ed25519";

/// Makes a key at `path` below the node's root, and gives its public half in base64.
fn make_key(node: &Node, path: &str, kind: &str) -> String {
    node.write("etc/ssh/sshd_config", "");
    let line = format!("ssh-keygen -q -t {kind} -N '' -f {path}; cut -d' ' -f2 {path}.pub");
    shell(&node.path(""), &line).trim().into()
}

fn own_key(node: &Node) -> Option<String> {
    Some(make_key(node, "etc/ssh/ssh_host_ed25519_key", "ed25519"))
}

fn share_key(node: &Node, kind: &str) -> Option<String> {
    let public = make_key(node, "shared", kind);
    node.gce.add_secret("ssh", Secret::new(node.read("shared")));
    node.vm.set_attribute("mill-ssh-host-key-secret", "ssh");
    Some(public)
}

#[test]
fn every_role_publishes_its_own_key_or_the_shared_one() {
    for name in [NODE, "qw-control", "qw-filer", "qw-login"] {
        let node = Node::named(name);
        let own = own_key(&node);
        node.run("boot").succeeds();
        assert_eq!(node.vm.guest_attribute(ATTRIBUTE), own, "{name}");
        let shared = share_key(&node, "ed25519");
        node.run("boot").succeeds();
        assert_eq!(node.vm.guest_attribute(ATTRIBUTE), shared, "{name}");
    }
}

#[test]
fn a_shared_key_of_another_type_leaves_the_own_one_on_offer() {
    let node = Node::compute();
    let own = own_key(&node);
    share_key(&node, "ecdsa");
    node.run("boot").succeeds();
    assert_eq!(node.vm.guest_attribute(ATTRIBUTE), own);
}

#[test]
fn a_boot_that_keeps_failing_publishes_the_key_in_use_once() {
    let node = Node::compute();
    let own = own_key(&node);
    share_key(&node, "ed25519");
    node.vm.set_attribute("mill-automount", "typo");
    for _ in 0..2 {
        node.run("boot").fails(78, "automount");
    }
    assert_eq!(node.vm.guest_attribute(ATTRIBUTE), own);
    assert_eq!(node.gce.requests_to("PUT", ATTRIBUTE).len(), 1);
}
