//! Input that is past a limit is refused in little memory and little CPU time.

use std::fs::{self, File};
use std::process::Command;

use gce_emulator::{Effect, Fault, Object};
use tar::EntryType::{GNULongName, Link, Symlink};

use crate::archives::*;
use crate::support::*;

/// The kernel ends a run that takes more than `mib` of heap, or 30 s of CPU in a debug build.
fn capped_at(mib: u32, command: &Command) -> Ran {
    let script = format!(r#"ulimit -d {} && ulimit -t 30 && exec "$@""#, mib << 10);
    run(wrap(Command::new("/bin/sh").args(["-c", &script, "sh"]), command))
}

fn capped(command: &Command) -> Ran {
    capped_at(48, command)
}

fn in_scratch(node: &Node, words: &str) -> Ran {
    capped(agent().args(words.split(' ')).current_dir(node.scratch.path()))
}

fn zeros(path: &str, mib: usize) -> Entry {
    Entry { contents: vec![0; mib << 20], ..file(path, "") }
}

#[test]
fn a_bundle_past_a_limit() {
    let node = Node::compute();
    let numbered =
        |count, entry: fn(String) -> Entry| (0..count).map(move |n| entry(format!("f{n}")));
    let copies = |count| numbered(count, |name| special(&name, Link, "one"));
    let long_name = |name: Vec<u8>| Entry { contents: name, ..special("long", GNULongName, "") };
    let chain = (0..20).map(|n| special(&format!("l{n}"), Symlink, &format!("l{}", n + 1)));
    let cases: [(Vec<Entry>, &str); 7] = [
        (vec![zeros("one", 60), zeros("two", 5)], "64 MiB"),
        ([zeros("one", 1)].into_iter().chain(copies(64)).collect(), "64 MiB"),
        ([zeros("one", 60)].into_iter().chain(copies(1)).collect(), "64 MiB"),
        (numbered(10_001, |name| file(&name, "")).collect(), "10,000 entries"),
        (vec![long_name(vec![b'a'; 60 << 20]), file("x", "")], "oversized header"),
        (vec![long_name(b"a/".repeat(513)), file("x", "")], "too long"),
        (chain.collect(), "loop"),
    ];
    for (entries, cause) in cases {
        node.publish(&bundle_of("big", &entries));
        // The files before the one that is too many are held, as a good bundle's are.
        capped_at(80, &node.command("slurmconf")).fails(78, cause);
    }
}

#[test]
fn junk_in_a_class() {
    let node = Node::compute();
    let folder = node.scratch.path().join("conf");
    fs::create_dir_all(folder.join("nodeclass")).unwrap();
    fs::write(folder.join("slurm.conf"), slurm_conf("")).unwrap();
    for (start, junk) in
        [("", "a\n"), ("", "--a\n"), ("", "a"), ("--labels: ", "a=,"), ("--metadata:\n", " a:\n")]
    {
        let text = start.to_owned() + &junk.repeat((8 << 20) / junk.len());
        fs::write(folder.join("nodeclass/a.gclass"), text).unwrap();
        let mut lint = agent();
        let ran = capped(lint.args(["config", "lint"]).arg(&folder));
        assert!(ran.code == Some(78) && ran.stdout.len() < 5000, "{junk}: {}", ran.stderr);
    }
}

#[test]
fn a_file_past_a_limit() {
    let node = Node::compute();
    fs::create_dir(node.scratch.path().join("conf")).unwrap();
    File::create(node.scratch.path().join("conf/slurm.conf")).unwrap().set_len(1 << 30).unwrap();
    in_scratch(&node, "config unpack conf/slurm.conf out").fails(78, "96 MiB");
    in_scratch(&node, "config pack conf").fails(78, "64 MiB");
    in_scratch(&node, "config lint conf").fails(78, "64 MiB");
    in_scratch(&node, "check --slurm-conf conf/slurm.conf").fails(1, "64 MiB");
    in_scratch(&node, "boot --root root --metadata conf/slurm.conf").fails(1, "16 MiB");

    // Each is within the limit, and together they are not.
    for name in ["slurm.conf", "a", "b"] {
        File::create(node.scratch.path().join("conf").join(name))
            .unwrap()
            .set_len(30 << 20)
            .unwrap();
    }
    in_scratch(&node, "config pack conf").fails(78, "64 MiB");
}

#[test]
fn a_reply_past_a_limit() {
    let node = Node::compute();
    node.publish("gs://b-1/huge");
    node.gce.put_object("b-1", "huge", Object::new("small"));
    let huge = r#"{"generation": "1", "size": "100663297", "crc32c": ""}"#;
    node.gce.add_fault(Fault::on("/o/huge", Effect::status(200, huge)).times(1));
    capped(&node.command("slurmconf")).fails(78, "96 MiB");

    node.gce.add_fault(Fault::on("recursive", Effect::status(200, &" ".repeat(60 << 20))));
    capped(&node.command("slurmconf")).fails(69, "16 MiB");
}

#[test]
fn a_config_past_a_limit() {
    let node = Node::compute();
    let write = |name: &str, text: &str| fs::write(node.scratch.path().join(name), text).unwrap();
    for depth in 0..70 {
        write(&format!("deep{depth}"), &format!("Include deep{}\n", depth + 1));
        write(&format!("wide{depth}"), &format!("Include wide{}\n", depth + 1).repeat(2));
    }
    write("wide30", "");
    write("gres.conf", "Name=gpu File=/dev/nvidia[0-65535]x[0-65535]\n");
    for (lines, cause) in [
        ("NodeName=n[1-65537]".to_owned(), "too large"),
        ("NodeName=n[1-65536]x[1-65536]y[1-65536]".into(), "65"),
        (format!("NodeName=n{}", "[1-2]".repeat(33)), "32 brackets"),
        ("Include deep0".into(), "include-loop"),
        ("Include wide0".into(), "include-loop"),
        ("Typo=1\n".repeat(100_000), "Typo"),
        ("NodeName=n Gres=gpu:1".into(), "gres.conf"),
    ] {
        write("slurm.conf", &format!("{}{lines}\n", slurm_conf("")));
        in_scratch(&node, "check --node n --slurm-conf slurm.conf --hardware hardware")
            .fails(1, cause);
    }
}

#[test]
fn a_setting_or_an_argument_past_a_limit() {
    let node = Node::compute();
    let mounts: String = (0..5000).map(|n| format!("h:/ /m{n}\n")).collect();
    for (key, value, cause) in
        [("mounts", &*mounts, "100 mounts"), ("join-timeout", "367d", "year")]
    {
        node.vm.set_attribute(&format!("mill-{key}"), value);
        capped(&node.command("boot")).fails(78, cause);
        node.vm.remove_attribute(&format!("mill-{key}"));
    }
    for command in ["power resume", "power suspend", "wait"] {
        in_scratch(&node, &format!("{command} n[1-65536]x[1-65536]")).fails(2, "0000");
    }
}
