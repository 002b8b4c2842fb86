//! Takes back the readiness of a VM that is stopping, on both channels.

use std::time::Duration;

use jiff::Timestamp;
use mill_core::cluster::role::Role;
use mill_core::cluster::settings::keys;
use mill_core::formats::report::{Delivery, Phase, Report};
use mill_core::formats::summary::Summary;
use mill_gce::{Cloud, Deadline, Explain};

use crate::host::Host;
use crate::readiness::{GuestChannel, Sent, WaiterChannel};
use crate::settings::{self, RuntimeConfigState, Waiter};
use crate::status::{self, report_file};

const TIMEOUT: Duration = Duration::from_secs(12);

pub async fn withdraw(cloud: &Cloud, host: &Host, why: &str) {
    let mut was_stopping = false;
    let mut stop = |report: &mut Report| {
        was_stopping = report.phase == Phase::Stopping && report.signals.is_none();
        (report.phase, report.waiting, report.reason) = (Phase::Stopping, None, Some(why.into()));
        report.updated = Timestamp::now();
    };
    let deadline = Deadline::after(TIMEOUT);
    let saved = report_file::amend(host, &mut stop).ok().flatten();
    let mut report = saved.unwrap_or_else(|| {
        let mut report = status::without_boot(host);
        stop(&mut report);
        report
    });
    if was_stopping {
        return;
    }
    let vm = cloud.metadata.vm(deadline).await.ok();
    report.role = report.role.or(vm.as_ref().map(settings::likely_role));

    let guest = async {
        let channel = GuestChannel(&cloud.metadata);
        // A failure stays, for whoever comes to ask why.
        let service = report.role.unwrap_or(Role::Login).service();
        let withdrawn = channel.withdraw(service, true, deadline).await;
        match channel.publish_summary(&Summary::from(&report), deadline).await {
            Sent::Failed { error, .. } => Err(error),
            Sent::Off(_) => Ok(()),
            Sent::Yes => withdrawn.explain("delete the guest attribute"),
        }
    };
    let waiter = async {
        let was_off = report.signals.is_some_and(|signals| signals.waiter == Delivery::Off);
        let config = report.settings.required(&keys::RUNTIME_CONFIG).ok().flatten();
        let named = config.zip(report.settings.required(&keys::WAITER_PATH).ok());
        let Some((vm, (config, path))) = vm.as_ref().zip(named).filter(|_| !was_off) else {
            return Ok(());
        };
        let waiter =
            Waiter { config, path, standing: RuntimeConfigState::Optional, delay: Duration::ZERO };
        match WaiterChannel::of(&cloud.api, vm, &waiter).withdraw(true, deadline).await {
            Err(error) if error.status() == Some(403) => Ok(()),
            withdrawn => withdrawn.explain("delete the waiter's variable"),
        }
    };
    let (guest, waiter) = tokio::join!(guest, waiter);
    match guest.and(waiter) {
        Err(error) => tracing::warn!("readiness may still stand: {error:#}"),
        Ok(()) => drop(report_file::amend(host, |report| report.signals = None)),
    }
}
