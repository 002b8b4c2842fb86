//! A `.mount` and an `.automount` unit for each mount.

use std::fs;

use anyhow::Result;
use mill_core::cluster::mount::Mount;
use mill_core::diagnostic::{Code, Finding};

use crate::host::systemd::{GENERATED_HEADER, Job, UNIT_FOLDER, unit_name};
use crate::host::{Change, Host};

pub async fn apply(host: &Host, mounts: &[Mount]) -> Result<Vec<Finding>> {
    let names: Vec<_> = mounts.iter().map(|mount| unit_name(&mount.mountpoint)).collect();
    let (mut findings, mut must_reload) = (Vec::new(), false);

    for name in own_units(host).into_iter().filter(|name| !names.contains(name)) {
        // Stopping the automount first would detach a mount that jobs are using.
        if let Some(busy) = unmount(host, &name).await {
            findings.push(busy);
            continue;
        }
        host.run_job(Job::Stop, &format!("{name}.automount")).await?;
        host.remove(&format!("{UNIT_FOLDER}/{name}.mount"))?;
        host.remove(&format!("{UNIT_FOLDER}/{name}.automount"))?;
        must_reload = true;
    }

    for (mount, name) in mounts.iter().zip(&names) {
        let change = host.write(&format!("{UNIT_FOLDER}/{name}.mount"), &mount_unit(mount))?;
        host.write(&format!("{UNIT_FOLDER}/{name}.automount"), &automount_unit(mount))?;
        if change == Change::Replaced {
            findings.extend(unmount(host, name).await);
            must_reload = true;
        }
    }

    if must_reload {
        host.reload_units().await?;
    }
    for name in &names {
        host.run_job(Job::Start, &format!("{name}.automount")).await?;
    }
    Ok(findings)
}

async fn unmount(host: &Host, name: &str) -> Option<Finding> {
    let error = host.run_job(Job::Stop, &format!("{name}.mount")).await.err()?;
    Some(Finding::warning(
        Code::MountBusy,
        format!("the old mount stays while it is in use: {error:#}"),
    ))
}

/// The names, without suffix, of the automounts that an earlier run wrote.
fn own_units(host: &Host) -> Vec<String> {
    let entries = fs::read_dir(host.path(UNIT_FOLDER)).into_iter().flatten().flatten();
    let own = entries.filter_map(|entry| {
        let name = entry.file_name().to_str()?.strip_suffix(".automount")?.to_owned();
        fs::read_to_string(entry.path()).ok()?.starts_with(GENERATED_HEADER).then_some(name)
    });
    own.collect()
}

fn mount_unit(Mount { source, mountpoint, options }: &Mount) -> String {
    format!(
        "{GENERATED_HEADER}[Unit]
Description=NFS mount of {mountpoint}
# However often the server was missing, the next access tries again.
StartLimitIntervalSec=0
OnFailure=mill-agent-reset@%N.service

[Mount]
What={source}
Where={mountpoint}
Type=nfs
Options={options}
TimeoutSec=30
"
    )
}

fn automount_unit(Mount { mountpoint, .. }: &Mount) -> String {
    format!(
        "{GENERATED_HEADER}[Unit]
Description=Automount of {mountpoint}

[Automount]
Where={mountpoint}
"
    )
}
