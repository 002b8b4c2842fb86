//! Gives libFuzzer the target that `MILL_FUZZ_TARGET` names. Use `tests/fuzz/run`.

#![no_main]
#![allow(clippy::expect_used, reason = "this is a test")]

use std::sync::LazyLock;

use mill_fuzz::{TARGETS, Target};

static TARGET: LazyLock<Target> = LazyLock::new(|| {
    let wanted = std::env::var("MILL_FUZZ_TARGET").unwrap_or_default();
    TARGETS.iter().find(|(name, _)| *name == wanted).expect("MILL_FUZZ_TARGET names no target").1
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| TARGET(input));
