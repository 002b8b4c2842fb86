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

#[test]
fn editors_files_stay_out_and_copies_of_secrets_are_refused() {
    let scratch = folder_with_config();
    let here = scratch.path();
    let clean = config(here, "pack a").succeeds().stdout;
    shell(
        here,
        "cd a; touch slurm.conf~ .slurm.conf.swp '#slurm.conf#'; ln -s /me@host.1 .#slurm.conf",
    );
    assert_eq!(config(here, "pack a").succeeds().stdout, clean);

    for make in [
        "touch slurmdbd.conf~",
        "touch munge.key.bak",
        "touch .slurmdbd.conf.swp",
        "touch k; ln -s k munge.key",
    ] {
        shell(here, &format!("rm -rf b; cp -a a b; cd b; {make}"));
        assert_eq!(config(here, "pack b --no-lint").fails(78, "--with-secrets").stdout, "");
        assert_ne!(config(here, "pack b --with-secrets").succeeds().stdout, clean);
    }
}

#[test]
fn a_bundle_saved_by_powershell_opens() {
    let scratch = folder_with_config();
    let here = scratch.path();
    let packed = config(here, "pack a --revision v1").stdout.replace('\n', "\r\n");
    let utf16: Vec<u8> = packed.encode_utf16().flat_map(u16::to_le_bytes).collect();
    std::fs::write(here.join("marked"), [b"\xff\xfe", &utf16[..]].concat()).unwrap();
    config(here, "unpack marked out").succeeds();
    assert_eq!(files_in(&here.join("out"))[".commit_id"], "v1\n");
    std::fs::write(here.join("unmarked"), utf16).unwrap();
    config(here, "unpack unmarked out").fails(78, "UTF-16");
}
