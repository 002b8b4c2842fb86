//! Black-box tests of `check` and `config lint`.

#![allow(clippy::panic, clippy::unwrap_used, reason = "helpers fail as tests do")]

mod advice;
#[path = "../binary/mod.rs"]
mod binary;
mod field;
mod folders;
mod lint;
mod reading;
mod sites;
mod support;
mod verdicts;
