//! The kernel's autofs mounts, served by systemd or by the autofs daemon.

mod daemon;
mod units;

use anyhow::Result;
use mill_core::cluster::mount::Mount;
use mill_core::cluster::settings::Automounter;
use mill_core::diagnostic::Finding;

use super::Root;
use super::systemd::Systemd;

/// Sets up `mounts`, and takes down any others of the agent's making. Without `systemd` it only
/// writes the files. Nothing here touches an NFS server.
pub async fn apply(
    root: &Root,
    systemd: Option<&Systemd>,
    automounter: Automounter,
    mounts: &[Mount],
) -> Result<Vec<Finding>> {
    // The one that is not in use lets go first.
    match automounter {
        Automounter::Systemd => {
            daemon::apply(root, systemd, &[]).await?;
            units::apply(root, systemd, mounts).await
        }
        Automounter::Autofs => {
            let findings = units::apply(root, systemd, &[]).await?;
            daemon::apply(root, systemd, mounts).await.map(|()| findings)
        }
    }
}
