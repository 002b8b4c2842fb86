//! `config pack` and `config unpack`.

use std::path::Path;

use crate::support::*;

fn config(folder: &Path, arguments: &str) -> Ran {
    run(agent().current_dir(folder).arg("config").args(arguments.split(' ')))
}

fn folder_with_config() -> tempfile::TempDir {
    let scratch = tempfile::tempdir().unwrap();
    shell(
        scratch.path(),
        "mkdir -p a/hooks a/.git; echo : >a/hooks/x; chmod +x a/hooks/x; touch a/.git/HEAD",
    );
    std::fs::write(scratch.path().join("a/slurm.conf"), slurm_conf("")).unwrap();
    scratch
}

#[test]
fn packing_is_reproducible_and_opens_with_plain_tools() {
    let scratch = folder_with_config();
    let here = scratch.path();
    shell(here, "cp -r a b; chmod -R go-rwx b; touch -t 200101010000 b/slurm.conf; rm -r b/.git");
    let packed = config(here, "pack a --revision v1").succeeds().stdout;
    assert_eq!(packed, config(here, "pack b --revision v1").succeeds().stdout);
    assert!(packed.starts_with("# v1\n"));

    std::fs::write(here.join("bundle"), packed).unwrap();
    shell(here, "mkdir out; cd out; grep -v '^#' ../bundle | base64 -d | tar xz; test -x hooks/x");
    assert_eq!(files_in(&here.join("out")), files_in(&here.join("b")));
}

#[test]
fn a_bundle_too_big_for_metadata_says_so() {
    let scratch = folder_with_config();
    assert!(!config(scratch.path(), "pack a").succeeds().stderr.contains("too big"));
    shell(scratch.path(), "head -c 200000 /dev/urandom >a/blob");
    has(&config(scratch.path(), "pack a").succeeds().stderr, "too big for metadata");
}

#[test]
fn what_no_node_would_take_is_not_packed() {
    let scratch = folder_with_config();
    config(scratch.path(), "pack a --revision a\nb").fails(2, "one line");
    config(scratch.path(), "pack a/hooks").fails(78, "no slurm.conf");
    shell(scratch.path(), "ln -s ../outside a/link");
    assert_eq!(config(scratch.path(), "pack a").fails(78, "`link`").stdout, "");
}

#[test]
fn unpacking_loses_no_file() {
    let scratch = folder_with_config();
    let here = scratch.path();
    std::fs::write(here.join("bundle"), config(here, "pack a --revision v1").stdout).unwrap();
    config(here, "unpack bundle new/out").succeeds();
    assert_eq!(files_in(&here.join("new/out"))[".commit_id"], "v1\n");

    let agent = env!("CARGO_BIN_EXE_mill-agent");
    shell(
        here,
        &format!("mkdir empty; cd empty; {agent} config unpack ../bundle .; ls slurm.conf"),
    );

    config(here, "unpack bundle a").fails(1, "name a new or empty folder");
    shell(here, "echo mine >new/out/notes");
    config(here, "unpack bundle new/out").succeeds();
    assert_eq!(files_in(&here.join("new/out.bak"))["notes"], "mine\n");
    config(here, "unpack a/slurm.conf other").fails(78, "base64");
    assert!(!here.join("other").exists());
}
