//! Lint judges a folder as the bundle that a node would get.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::support::{Cluster, HEAD};

const NODES: &str = "NodeName=n1\n";
const SCRIPT: &str = "#!/bin/sh\n";

impl Cluster {
    fn with_program(self, name: &str, content: &str) -> Self {
        let this = self.with(name, content);
        fs::set_permissions(this.0.path(name), fs::Permissions::from_mode(0o755)).unwrap();
        this
    }

    fn with_link(self, name: &str, target: &str) -> Self {
        symlink(target, self.0.path(name)).unwrap();
        self
    }
}

fn including(path: &str) -> Cluster {
    Cluster::new(&format!("Include {path}\nPartitionName=p Nodes=n1 Default=YES"))
}

fn working() -> Cluster {
    including("nodes.conf").with("nodes.conf", NODES)
}

#[test]
fn an_include_is_found_as_a_node_finds_it() {
    for path in [
        "/etc/slurm/d/nodes.conf",
        "../slurm/d/nodes.conf",
        "d/../d/./nodes.conf",
        "link/nodes.conf",
        "d/old.bak",
    ] {
        let cluster = including(path)
            .with("d/nodes.conf", NODES)
            .with("d/old.bak", NODES)
            .with_link("link", "d");
        assert_eq!(cluster.lint("24.11").findings(), [""; 0], "{path}");
    }
}

#[test]
fn an_include_that_only_this_machine_has_is_an_error() {
    for (path, cause) in [
        ("../nodes.conf", "outside the folder"),
        ("/etc/slurm/../nodes.conf", "outside the folder"),
        ("../conf/own.conf", "outside the folder"),
        ("absent/../own.conf", "no such file"),
        ("own.conf~", "leaves out"),
        (".git/own.conf", "leaves out"),
        ("._own.conf", "leaves out"),
    ] {
        let mut cluster = working().with("conf/slurm.conf", format!("{HEAD}Include {path}\n"));
        for name in ["own.conf", "own.conf~", ".git/own.conf", "._own.conf"] {
            cluster = cluster.with(&format!("conf/{name}"), NODES);
        }
        for command in ["lint", "pack"] {
            let ran = cluster.run(&["config", command, "conf"]);
            let said = String::from_utf8([ran.stdout, ran.stderr].concat()).unwrap();
            assert!(ran.status.code() == Some(78) && said.contains(cause), "{path}: {said}");
        }
    }
}

#[test]
fn an_absolute_include_is_not_read_from_this_machine() {
    let elsewhere = working();
    let cluster = including(elsewhere.0.path("nodes.conf").to_str().unwrap());
    assert_eq!(cluster.lint("24.11").findings(), ["warning include-outside"]);
}

#[test]
fn lint_tells_what_pack_would_refuse_or_leave_out() {
    for (cluster, finding) in [
        (working().with_link("more.conf", "/etc/passwd"), "error file-refused"),
        (working().with_link("more.conf", "../more.conf"), "error file-refused"),
        (working().with_link("cgroup.conf", "gone.conf"), "warning link-broken"),
        (working().with("munge.key.bak", "x"), "warning secret-file"),
        (working().with(".slurm.conf.swp", "x"), "note file-left-out"),
    ] {
        assert_eq!(cluster.lint("24.11").findings(), [finding]);
    }
}

#[test]
fn a_hook_that_would_not_run_is_a_warning() {
    for (path, content, code) in [
        ("hooks/compute.d/10-a.bak", SCRIPT, "hook-skipped"),
        ("hooks/compute.d/10-a~", SCRIPT, "hook-skipped"),
        ("hooks/filer.d/#10-a#", SCRIPT, "hook-skipped"),
        ("hooks/login.d/10-a", "#!/bin/sh\r\n", "hook-broken"),
        ("hooks/login.d/10-a", "\u{feff}#!/bin/sh\n", "hook-broken"),
        ("hooks/login.d/10-a", "echo\n", "hook-broken"),
        ("hooks/compute/10-a", SCRIPT, "hook-misplaced"),
        ("hooks/controller.d/10-a", SCRIPT, "hook-misplaced"),
        ("hooks/all.d/10-a", SCRIPT, "hook-misplaced"),
        ("hooks/compute.d", SCRIPT, "hook-misplaced"),
        ("hooks/10-a", SCRIPT, "hook-misplaced"),
        ("hooks/compute.d/gpu/10-a", SCRIPT, "hook-misplaced"),
        ("hook/compute.d/10-a", SCRIPT, "hook-misplaced"),
        ("compute.d/10-a", SCRIPT, "hook-misplaced"),
    ] {
        let lint = working().with_program(path, content).lint("24.11");
        assert_eq!(lint.findings(), [format!("warning {code}")], "{path}");
    }
    let lint = working().with("hooks/control.d/10-a", SCRIPT).lint("24.11");
    lint.has("hook-skipped", "hooks/control.d/10-a:null", "chmod +x");
}

#[test]
fn hooks_may_share_files_and_have_helpers() {
    let cluster = working()
        .with("hooks/README.md", "Ours.")
        .with("hooks/files/motd", "Welcome.")
        .with_program("hooks/filer/10-a", SCRIPT)
        .with_link("hooks/filer.d", "filer")
        .with("hooks/login.d/.gitkeep", "")
        .with_program("hooks/common/mount", SCRIPT)
        .with_program("hooks/lib/log.sh", SCRIPT)
        .with_program("hooks/compute.d/10-a.sh", "#!/bin/sh\n. /etc/slurm/hooks/lib/log.sh\n")
        .with_link("hooks/login.d/10-mount", "../common/mount")
        .with_link("hooks/control.d", "compute.d");
    assert_eq!(cluster.lint("24.11").findings(), [""; 0]);
}

#[test]
fn a_misnamed_class_is_pointed_out() {
    let cluster = Cluster::new("NodeName=xc-node-a-1\nPartitionName=p Nodes=ALL Default=YES");
    let lint = cluster.with("nodeclass/a.gclass.txt", "").lint("24.11");
    lint.has("class-missing", ":null", "should nodeclass/a.gclass.txt have that name?");
}
