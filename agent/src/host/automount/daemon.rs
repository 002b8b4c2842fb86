//! A direct map for the autofs daemon.

use anyhow::Result;
use mill_core::cluster::mount::Mount;

use crate::host::Root;
use crate::host::systemd::{GENERATED_HEADER, Job, Systemd};

const MASTER: &str = "/etc/auto.master.d/mill.autofs";
const MAP: &str = "/etc/auto.mill";
const UNIT: &str = "autofs.service";

pub async fn apply(root: &Root, systemd: Option<&Systemd>, mounts: &[Mount]) -> Result<()> {
    let changed = if mounts.is_empty() {
        root.remove(MASTER)? | root.remove(MAP)?
    } else {
        let entry = |mount: &Mount| {
            let Mount { source, mountpoint, options } = mount;
            format!("{mountpoint} -fstype={},{options} {source}\n", file_system(options))
        };
        let map = root.write(
            MAP,
            &(GENERATED_HEADER.to_owned() + &mounts.iter().map(entry).collect::<String>()),
        )?;
        // Never unmount, and forget a failure as soon as the daemon allows.
        let master = format!("{GENERATED_HEADER}/- {MAP} --timeout=0 --negative-timeout=1\n");
        map.max(root.write(MASTER, &master)?).happened()
    };
    let Some(systemd) = systemd else { return Ok(()) };
    if changed && systemd.is_active(UNIT).await? {
        // A reload returns before the daemon has let go of a mount point.
        systemd.run(if mounts.is_empty() { Job::Restart } else { Job::Reload }, UNIT).await
    } else if mounts.is_empty() {
        Ok(())
    } else {
        systemd.run(Job::Start, UNIT).await
    }
}

/// For plain `nfs` the daemon asks the server about version 3 alone, and gives up on a filer.
fn file_system(options: &str) -> &'static str {
    let is_version_3 = options.split(',').any(|option| matches!(option, "vers=3" | "nfsvers=3"));
    if is_version_3 { "nfs" } else { "nfs4" }
}
