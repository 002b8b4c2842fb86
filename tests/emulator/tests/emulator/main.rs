//! The emulator, tested over its sockets.
#![allow(clippy::unwrap_used)]

mod admin;
mod apis;
mod client;
mod compute;
mod faults;
mod iam;
mod load;
mod metadata;
mod resources;
