//! `files`: the user's own folder, over the rendered one.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;

use crate::support::{Scratch, assert_has, completed};

#[test]
fn they_are_packed_as_they_are_from_the_cluster_files_folder() {
    let text = completed("files: ./slurm\nslurm: {Include: [a.conf, /etc/slurm/b.conf]}");
    let scratch = Scratch::new()
        .with("site/hpc.cluster.yaml", text)
        .with("site/slurm/a.conf", "MaxArraySize=9\n")
        .with("site/slurm/b.conf", "")
        .with(
            "site/slurm/cgroup.conf",
            "ConstrainCores=yes\nConstrainDevices=yes\nConstrainRAMSpace=yes\n# mine\n",
        )
        .with("site/slurm/hooks/compute.d/10-x", "#!/bin/sh\n");
    fs::set_permissions(
        scratch.path("site/slurm/hooks/compute.d/10-x"),
        Permissions::from_mode(0o700),
    )
    .unwrap();
    symlink("a.conf", scratch.path("site/slurm/link")).unwrap();

    let ran = scratch.run("render out --file site/hpc.cluster.yaml");
    assert_eq!((ran.code, &*ran.stderr), (0, ""));
    assert!(
        scratch
            .read("out/slurm.conf")
            .ends_with("Include nodes.conf\nInclude a.conf\nInclude /etc/slurm/b.conf\n")
    );
    assert_has(&scratch.read("out/cgroup.conf"), "# mine");
    assert_eq!(scratch.read("out/link"), "MaxArraySize=9\n");
    assert_ne!(
        scratch.path("out/hooks/compute.d/10-x").metadata().unwrap().permissions().mode() & 0o100,
        0
    );
}

#[test]
fn a_mistake_in_one_is_marked_in_that_file() {
    let scratch = Scratch::of("files: ./slurm\nslurm: {Include: a.conf}")
        .with("slurm/a.conf", "\n  MaxArraySize=x\n");
    let found = &scratch.findings()[0];
    assert_eq!(
        json!([found["file"], found["line"], found["column"]]),
        json!(["./slurm/a.conf", 2, 3])
    );
}

#[test]
fn what_cannot_be_packed_is_an_error_at_the_key() {
    let mut state = 1u64;
    let noise = (0..300_000).map(|_| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 56) as u8
    });
    let cases = [
        ("other/x", Vec::new(), "cannot read slurm"),
        ("slurm/slurm.conf", Vec::new(), "mill writes slurm.conf"),
        ("slurm/nodeclass/std.gclass", Vec::new(), "mill writes nodeclass/std.gclass"),
        ("slurm/nodeclass", Vec::new(), "both a folder and a file"),
        ("slurm/munge.key", vec![1], "holds a secret"),
        ("slurm/big", noise.collect(), "metadata holds 256"),
    ];
    for (path, contents, message) in cases {
        let found = Scratch::of("files: slurm").with(path, contents).findings();
        assert_eq!(
            json!([found.len(), found[0]["severity"], found[0]["line"]]),
            json!([1, "error", 6]),
            "{found:?}"
        );
        assert_has(found[0]["message"].as_str().unwrap(), message);
    }
}
