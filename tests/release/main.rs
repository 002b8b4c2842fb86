//! What was written against release 5d4e9c4, or stored by it, still works. See docs/testing.md.

#![allow(clippy::panic, clippy::unwrap_used, reason = "helpers fail as tests do")]

mod answers;
#[path = "../binary/mod.rs"]
mod binary;
mod commands;
mod names;
mod stored;

use std::path::PathBuf;

fn fixture(name: &str) -> PathBuf {
    binary::repository().join("tests/release/5d4e9c4").join(name)
}

fn fixture_text(name: &str) -> String {
    std::fs::read_to_string(fixture(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
}
