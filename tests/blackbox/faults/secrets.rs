//! No token or key shows in a log, report, signal, bundle or command line, however a boot goes.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use gce_emulator::{Effect, Fault, Secret};

use crate::archives::*;
use crate::support::*;

const KEY: &str = "5ec2e75ec2e75ec2e75ec2e75ec2e75ec2e75ec2e75ec2e7";
const TOKEN: &str = "ya29.";

fn node_with_secrets() -> Node {
    let node = Node::compute();
    node.publish_conf("r1", &slurm_conf("").replace("auth/none", "auth/munge"));
    node.gce.add_secret("key", Secret::new(KEY));
    node.vm.set_attribute("mill-munge-secret", "key");
    node.vm.set_attribute("mill-ssh-host-key-secret", "key");
    node.vm.set_attribute("mill-node-metadata", &format!("db={KEY}"));
    node
}

#[track_caller]
fn assert_clean(place: &str, text: &str) {
    for secret in [&KEY[..12], &encode(KEY.as_bytes())[..16], TOKEN] {
        assert!(!text.contains(secret), "{place} has {secret}:\n{text}");
    }
}

/// Boots, and searches all that a user of the machine or of the project can read.
#[track_caller]
fn boot_and_search(node: &Node) -> Ran {
    let boot = node.run("boot --timeout 5s");
    assert_clean("the log", &format!("{boot:?}"));
    for command in ["status", "status --json", "banner"] {
        assert_clean(command, &format!("{:?}", node.run(command)));
    }
    node.run(&format!("bug-report {}", node.scratch.path().join("report").display())).succeeds();
    assert_clean("the bug report", &shell(node.scratch.path(), "tar xzOf report; rm report"));
    for (name, text) in files_in(&node.path("")) {
        if fs::metadata(node.path(&name)).unwrap().permissions().mode() & 0o077 != 0 {
            assert_clean(&name, &text);
        }
    }
    for request in node.gce.requests() {
        assert_clean("a request", &format!("{} {}", request.path, request.body));
    }
    boot
}

#[test]
fn a_good_boot_shows_none() {
    let node = node_with_secrets();
    boot_and_search(&node).succeeds();
    assert_eq!(node.read("etc/munge/munge.key"), KEY);
}

#[test]
fn a_damaged_reply_is_not_quoted() {
    let data = encode(KEY.as_bytes());
    let said = |status, body: String| Effect::status(status, &body);
    for (path, effect) in [
        (":access", Effect::Truncate),
        (":access", said(200, format!(r#"{{"payload": "{data}"}}"#))),
        (
            ":access",
            said(200, format!(r#"{{"payload": {{"data": "{data}", "dataCrc32c": "1"}}}}"#)),
        ),
        (":access", said(400, format!("Bad header: Bearer {TOKEN}a-token"))),
        ("/token", said(200, format!(r#"{{"access_token": 1, "expires_in": "{TOKEN}"}}"#))),
        ("/token", said(200, format!(r#"{{"access_token": "{TOKEN}\n", "expires_in": 99}}"#))),
    ] {
        let node = node_with_secrets();
        let fault = node.gce.add_fault(Fault::on(path, effect).times(6));
        boot_and_search(&node);
        assert!(node.gce.fault_hits(fault) > 0);
    }
}

#[test]
fn a_key_pasted_in_place_of_its_name_is_not_repeated_or_sent() {
    for pasted in [KEY.to_owned(), encode(KEY.as_bytes()), format!("-----BEGIN\n{KEY}\n-----END")] {
        for setting in ["munge-secret", "ssh-host-key-secret"] {
            let node = node_with_secrets();
            node.vm.set_attribute(&format!("mill-{setting}"), &pasted);
            boot_and_search(&node).fails(78, setting);
        }
    }
}

#[test]
fn a_key_is_packed_only_when_asked_for() {
    let node = Node::compute();
    let pack = |more: &[&str]| run(agent().args(["config", "pack"]).arg(node.path("")).args(more));
    node.write("slurm.conf", &slurm_conf(""));
    let pem = format!("-----BEGIN OPENSSH PRIVATE KEY-----\n{KEY}\n");
    for (name, text) in
        [("slurm.key", KEY), ("old/munge.key", KEY), ("slurmdbd.conf", KEY), ("id", &pem)]
    {
        node.write(name, text);
        let refusal = pack(&["--no-lint"]).fails(78, name);
        assert_eq!(refusal.stdout, "");
        assert_clean("the refusal", &refusal.stderr);
        has(&pack(&["--with-secrets"]).succeeds().stderr, name);
        fs::remove_file(node.path(name)).unwrap();
    }
}

#[test]
#[ignore = "needs strace"]
fn no_program_gets_one_in_its_arguments_or_environment() {
    let node = node_with_secrets();
    let (mut strace, trace) = (Command::new("strace"), node.scratch.path().join("trace"));
    strace.args(["-fv", "-s9999", "--trace=execve", "-o"]).arg(&trace);
    run(wrap(&mut strace, &node.command("boot"))).succeeds();
    let programs = fs::read_to_string(trace).unwrap();
    has(&programs, "ssh-keygen");
    assert_clean("a command line", &programs);
}
