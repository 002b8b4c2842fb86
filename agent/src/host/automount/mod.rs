//! The kernel's autofs mounts, served by systemd or by the autofs daemon.

mod daemon;
mod units;

use anyhow::Result;
use mill_core::cluster::mount::Mount;
use mill_core::cluster::settings::Automounter;
use mill_core::diagnostic::Finding;

use super::Host;

/// Sets up `mounts`, and takes down any others of the agent's making. Nothing here touches an
/// NFS server.
pub async fn apply(
    host: &Host,
    automounter: Automounter,
    mounts: &[Mount],
) -> Result<Vec<Finding>> {
    // The one that is not in use lets go first.
    match automounter {
        Automounter::Systemd => {
            daemon::apply(host, &[]).await?;
            units::apply(host, mounts).await
        }
        Automounter::Autofs => {
            let findings = units::apply(host, &[]).await?;
            daemon::apply(host, mounts).await.map(|()| findings)
        }
    }
}
