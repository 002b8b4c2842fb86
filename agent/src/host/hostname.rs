//! The machine's host name.

use anyhow::{Context, Result};

use super::Root;

/// The host name up to its first dot.
pub fn short() -> Result<String> {
    let name = nix::unistd::gethostname().context("cannot read the host name")?;
    Ok(name.to_string_lossy().split('.').next().unwrap_or_default().into())
}

/// Sets the static name too, since DHCP may replace only a transient one.
pub fn set(name: &str) -> Result<()> {
    Root::system().write("/etc/hostname", &format!("{name}\n"))?;
    nix::unistd::sethostname(name).context("cannot set the host name")
}
