//! Command lines, functions, finding codes, units and Packer's variables.

use std::fs;
use std::process::ExitCode;

use crate::binary::{Scratch, repository};
use crate::fixture_text;

#[test]
fn every_command_line_parses() {
    let _: fn() -> ExitCode = mill_agent::run;
    let command: fn() -> clap::Command = mill_agent::command;
    for line in fixture_text("command-lines.txt").lines() {
        let words = ["mill-agent"].into_iter().chain(line.split(' '));
        command().try_get_matches_from(words).unwrap_or_else(|error| panic!("{line}: {error}"));
        // With `MILL_AGENT`, this shows that the release took the line.
        Scratch::new().run(&format!("{line} --help")).succeeds();
    }
}

/// tests/manual holds the reference against the program.
#[test]
fn every_finding_code_is_still_in_the_reference() {
    let reference = fs::read_to_string(repository().join("docs/reference.md")).unwrap();
    let findings = reference.split_once("\n## Findings").unwrap().1;
    let first_cells: String = findings.lines().filter_map(|row| row.split('|').nth(1)).collect();
    for code in fixture_text("finding-codes.txt").lines() {
        assert!(first_cells.contains(&format!("`{code}`")), "{code} is gone");
    }
}

#[test]
fn every_unit_is_still_shipped() {
    for unit in fixture_text("units.txt").lines() {
        assert!(repository().join("systemd-units").join(unit).is_file(), "{unit} is gone");
    }
}

#[test]
fn packers_variables_keep_their_defaults_and_no_new_one_is_required() {
    let released = fixture_text("packer-variables.txt");
    let mut today = Vec::new();
    for template in ["node", "software"] {
        let files = fs::read_dir(repository().join("packer").join(template)).unwrap();
        let text: String =
            files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap()).collect();
        for block in text.split("variable \"").skip(1) {
            let (name, body) = block.split_once("\n}").unwrap().0.split_once('"').unwrap();
            let default = body.lines().find_map(|line| line.strip_prefix("  default"));
            let default = default.map_or("", |rest| rest.split_once('=').unwrap().1);
            let line = format!("{template} {name}{default}");
            assert!(!default.is_empty() || released.lines().any(|old| old == line), "{line}");
            today.push(line);
        }
    }
    for line in released.lines() {
        assert!(today.iter().any(|new| new == line), "`{line}` is not in {today:?}");
    }
}
