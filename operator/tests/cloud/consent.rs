//! The questions that `up` and `destroy` ask on a terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::process::Stdio;

use crate::support::*;

/// Types `answer` once `question` has been asked and `meanwhile` has run. Gives the exit code.
fn converse(
    project: &Project,
    arguments: &str,
    question: &str,
    meanwhile: impl Fn(),
    answer: &str,
) -> i32 {
    let pty = nix::pty::openpty(None, None).unwrap();
    let mut child = (project.command(arguments).stdout(Stdio::null()))
        .stdin(pty.slave.try_clone().unwrap())
        .stderr(pty.slave)
        .spawn()
        .unwrap();
    let (mut terminal, mut screen, mut chunk) = (File::from(pty.master), Vec::new(), [0; 4096]);
    while !String::from_utf8_lossy(&screen).contains(question) {
        let count = terminal.read(&mut chunk).unwrap_or(0);
        assert!(count > 0, "it did not ask: {}", String::from_utf8_lossy(&screen));
        screen.extend(&chunk[..count]);
    }
    meanwhile();
    terminal.write_all(answer.as_bytes()).unwrap();
    // Reading ends in an error once the other side has closed.
    let _ = terminal.read_to_end(&mut screen);
    child.wait().unwrap().code().unwrap()
}

#[test]
fn up_goes_ahead_only_on_yes() {
    let project = Project::new("");
    assert_eq!(converse(&project, "up --no-wait", "Go ahead?", || (), "\n"), 1);
    assert_eq!(project.writes(), [""; 0]);
    assert_eq!(converse(&project, "up --no-wait", "Go ahead?", || (), "y\n"), 0);
    project.assert_settled();
}

#[test]
fn deleting_the_data_takes_the_clusters_name() {
    let (project, command) = (Project::with_cluster(""), "destroy --delete-data");
    assert_eq!(converse(&project, command, "type hpc", || (), "yes\n"), 1);
    assert_eq!(project.writes(), [""; 0]);
    assert_eq!(converse(&project, command, "type hpc", || (), "hpc\n"), 0);
    assert!(project.look(DATA_DISK).is_null());
}

#[test]
fn a_job_that_starts_while_it_asks_is_not_lost() {
    let project = Project::with_cluster("");
    let start_a_job = || project.add_node("hpc-node-std-1");
    assert_eq!(converse(&project, "destroy", "Go ahead?", start_a_job, "y\n"), 1);
    assert_eq!(project.writes(), [""; 0]);
}
