//! The files that the package ships besides the binary.

use crate::program_files::assert_man_page_and_completions_are_current;
use crate::support::read;

#[test]
fn the_man_page_and_the_completions_are_current() {
    assert_man_page_and_completions_are_current(&mill_agent::command());
}

#[test]
fn the_changelog_begins_with_this_version() {
    let version = env!("CARGO_PKG_VERSION");
    assert!(read("packaging/changelog").starts_with(&format!("mill-agent ({version}) ")));
}
