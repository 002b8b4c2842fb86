//! What every machine gets, whatever its role: a name, the time, and its automounts.

use anyhow::Result;
use mill_core::cluster::settings::{Automounter, Settings};
use mill_core::cluster::vm::Vm;
use mill_core::diagnostic::{Code, Finding};
use mill_gce::Cloud;

use super::context::Boot;
use super::progress::{Done, Progress, done};
use crate::host::systemd::{GENERATED_HEADER, Job};
use crate::host::{Host, automount};

const TIME_CONFIG: &str = "/run/systemd/timesyncd.conf.d/mill.conf";

/// Connects to systemd, and sets the host name and the time server. A dry run skips the step.
pub async fn prepare(
    host: &Host,
    cloud: Option<&Cloud>,
    progress: &Progress,
    vm: &Vm,
) -> Result<()> {
    let Some(cloud) = cloud.filter(|_| host.is_live()) else { return Ok(()) };
    let work = async {
        // First, so that a machine without systemd is left as it was.
        host.connect().await?;
        host.set_name(&vm.name)?;
        // A VM with no public address reaches no other time server.
        let server = cloud.metadata.host();
        let config = format!("{GENERATED_HEADER}[Time]\nNTP=\nNTP={server}\nFallbackNTP=\n");
        if host.write(TIME_CONFIG, &config)?.happened()
            && let Err(error) = host.queue_job(Job::Restart, "systemd-timesyncd.service").await
        {
            let message = format!("something else must keep this clock right: {error:#}");
            progress.add_findings([Finding::note(Code::TimeUnmanaged, message)]);
        }
        done(format!("host name {}, time from {server}", vm.name))
    };
    progress.step("machine", work).await
}

pub async fn set_up_mounts(boot: &Boot<'_>) -> Result<Done> {
    let Settings { mounts, automounter, .. } = &boot.settings;
    let findings = automount::apply(boot.host, *automounter, mounts).await?;
    boot.progress.add_findings(findings);
    boot.progress.update(|report| report.mounts = mounts.clone());
    let points: Vec<_> = mounts.iter().map(|mount| mount.mountpoint.as_str()).collect();
    let detail = match automounter {
        _ if points.is_empty() => "none".into(),
        Automounter::Systemd => format!("{} by systemd", points.join(", ")),
        Automounter::Autofs => format!("{} by autofs", points.join(", ")),
    };
    done(detail)
}
