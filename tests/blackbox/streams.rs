//! No command is killed by an output that is full, or a pipe that nobody reads.

use std::fs::{self, File};
use std::process::Stdio;

use crate::support::*;

fn full() -> Stdio {
    File::create("/dev/full").unwrap().into()
}

fn closed_pipe() -> Stdio {
    std::io::pipe().unwrap().1.into()
}

#[test]
fn only_a_lost_result_changes_the_exit_code() {
    let node = Node::compute();
    let here = node.scratch.path();
    fs::create_dir(here.join("conf")).unwrap();
    fs::write(here.join("conf/slurm.conf"), slurm_conf("FastSchedule=1")).unwrap();
    let commands = [
        "--help",
        "--typo",
        "probe",
        "demo",
        "config lint conf",
        "config pack conf",
        "config pack absent --json",
        "config unpack conf/slurm.conf out",
        "check --slurm-conf conf/slurm.conf",
        "status --root absent",
        "power resume n[",
    ];
    for words in commands {
        let run_with = |stdout: Stdio, stderr: Stdio| {
            let mut command = agent();
            command.args(words.split(' ')).current_dir(here).env("TMPDIR", here);
            command.stdout(stdout).stderr(stderr).output().unwrap()
        };
        let usual = run_with(Stdio::piped(), Stdio::piped());
        assert!(usual.status.code().is_some(), "{words}");
        assert_eq!(run_with(Stdio::piped(), full()).status, usual.status, "{words}");
        assert_eq!(run_with(closed_pipe(), closed_pipe()).status, usual.status, "{words}");
        assert!(matches!(run_with(full(), full()).status.code(), Some(1..=78)), "{words}");
    }
}
