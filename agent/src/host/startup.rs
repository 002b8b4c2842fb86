//! Process-wide settings, made before any thread starts.

use nix::sys::stat::{Mode, umask};

pub fn prepare() {
    // The config and the report must be readable by all, whoever started the agent.
    umask(Mode::from_bits_truncate(0o022));
    if cfg!(target_feature = "crt-static") {
        avoid_nss_modules();
    }
}

/// A static binary crashes when a lookup loads one of the system's NSS modules, such as `resolve`
/// or `systemd`. These two sources are built into glibc.
#[expect(unsafe_code, reason = "no crate wraps this glibc call")]
fn avoid_nss_modules() {
    use std::ffi::{c_char, c_int};

    unsafe extern "C" {
        fn __nss_configure_lookup(database: *const c_char, sources: *const c_char) -> c_int;
    }
    for (database, sources) in
        [(c"hosts", c"files dns"), (c"passwd", c"files"), (c"group", c"files")]
    {
        // SAFETY: both arguments are static C strings, and no other thread exists yet.
        unsafe { __nss_configure_lookup(database.as_ptr(), sources.as_ptr()) };
    }
}
