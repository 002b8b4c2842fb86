//! Holds the manual, the examples, the man page and the completions against the binary.

#![allow(clippy::panic, clippy::unwrap_used, reason = "helpers fail as tests do")]

#[path = "../binary/mod.rs"]
mod binary;
mod commands;
mod examples;
mod formats;
mod generated;
mod limits;
mod links;
mod markdown;
mod names;
mod program_files;
mod support;
