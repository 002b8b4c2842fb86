//! A direct map for the autofs daemon.

use anyhow::Result;
use mill_core::cluster::mount::Mount;

use crate::host::Host;
use crate::host::systemd::{GENERATED_HEADER, Job};

const MASTER: &str = "/etc/auto.master.d/mill.autofs";
const MAP: &str = "/etc/auto.mill";
const UNIT: &str = "autofs.service";

pub async fn apply(host: &Host, mounts: &[Mount]) -> Result<()> {
    let changed = if mounts.is_empty() {
        host.remove(MASTER)? | host.remove(MAP)?
    } else {
        let entry = |mount: &Mount| {
            let Mount { source, mountpoint, options } = mount;
            format!("{mountpoint} -fstype={},{options} {source}\n", file_system(options))
        };
        let map = host.write(
            MAP,
            &(GENERATED_HEADER.to_owned() + &mounts.iter().map(entry).collect::<String>()),
        )?;
        // Never unmount, and forget a failure as soon as the daemon allows.
        let master = format!("{GENERATED_HEADER}/- {MAP} --timeout=0 --negative-timeout=1\n");
        map.max(host.write(MASTER, &master)?).happened()
    };
    if changed && host.is_active(UNIT).await? {
        // A reload returns before the daemon has let go of a mount point.
        host.run_job(if mounts.is_empty() { Job::Restart } else { Job::Reload }, UNIT).await
    } else if mounts.is_empty() {
        Ok(())
    } else {
        host.run_job(Job::Start, UNIT).await
    }
}

/// For plain `nfs` the daemon asks the server about version 3 alone, and gives up on a filer.
fn file_system(options: &str) -> &'static str {
    let is_version_3 = options.split(',').any(|option| matches!(option, "vers=3" | "nfsvers=3"));
    if is_version_3 { "nfs" } else { "nfs4" }
}
