//! A signal that an operator or a script sends, outside a boot.

use std::time::Duration;

use anyhow::{Result, ensure};
use jiff::Timestamp;
use mill_core::cluster::settings::{Source, keys};
use mill_core::diagnostic::Code;
use mill_core::formats::report::{Phase, Report, Signals};
use mill_core::formats::summary::Summary;
use mill_gce::{Cloud, Deadline};

use super::{GuestChannel, Sent, SignalResult, WaiterChannel, signal_deadline};
use crate::host::Host;
use crate::settings::{self, RuntimeConfigState};
use crate::status::{self, report_file};

pub async fn send(
    cloud: &Cloud,
    host: &Host,
    service: &str,
    failure: Option<&str>,
    timeout: Duration,
) -> Result<Signals> {
    let deadline = Deadline::after(timeout);
    let vm = cloud.metadata.vm(deadline).await?;
    // The guest attribute needs no settings, so it doesn't wait for the runtime config.
    let guest = async {
        let (channel, role) = (GuestChannel(&cloud.metadata), settings::likely_role(&vm));
        let saved = report_file::load(host).ok().flatten();
        let role = saved.as_ref().and_then(|report| report.role).unwrap_or(role);
        if service != role.service() {
            return channel.publish(service, failure, signal_deadline(timeout)).await;
        }
        let record = |report: &mut Report| {
            report.phase = if failure.is_some() { Phase::Failed } else { Phase::Ready };
            (report.reason, report.waiting) = (failure.map(Into::into), None);
            report.updated = Timestamp::now();
        };
        if let Err(error) = report_file::amend(host, record) {
            tracing::warn!("cannot note the signal in the report: {error:#}");
        }
        let mut report =
            saved.unwrap_or_else(|| Report { role: Some(role), ..status::without_boot(host) });
        record(&mut report);
        channel.publish_both(service, &Summary::from(&report), signal_deadline(timeout)).await
    };
    let boot = report_file::load(host).ok().flatten();
    let waiter = async {
        let mut loaded = settings::load(cloud, &vm, host, deadline).await;
        // A waiter counts whole VMs, so another service can't vouch for one whose boot isn't ready.
        if failure.is_none()
            && service != loaded.role.service()
            && boot.as_ref().is_some_and(|boot| boot.phase != Phase::Ready)
        {
            return Sent::Off(Some("the waiter is not told, since the boot is not ready".into()));
        }
        if let Some(waiter) =
            loaded.waiter.as_mut().filter(|w| w.standing == RuntimeConfigState::Remembered)
        {
            waiter.standing = RuntimeConfigState::Required;
        }
        match (loaded.waiter, loaded.settings) {
            (Some(waiter), _) if waiter.standing != RuntimeConfigState::Unreachable => {
                WaiterChannel::of(&cloud.api, &vm, &waiter)
                    .publish(failure, signal_deadline(timeout))
                    .await
            }
            (_, Err(error))
                if loaded.raw.source(&keys::RUNTIME_CONFIG) != Source::Default
                    && loaded.raw.required(&keys::RUNTIME_CONFIG).is_ok_and(|c| c.is_some()) =>
            {
                Sent::Failed { error, required: true }
            }
            _ => {
                let about = loaded.findings.into_iter().find(|f| {
                    matches!(f.code, Code::RuntimeConfigAbsent | Code::RuntimeConfigUnreachable)
                });
                Sent::Off(about.map(|finding| finding.message))
            }
        }
    };
    let (guest, waiter) = tokio::join!(guest, waiter);
    let outcome = SignalResult::new(guest, waiter);
    for finding in &outcome.findings {
        tracing::info!("{finding}");
    }
    let was_heard = outcome.was_heard();
    outcome.result?;
    ensure!(
        was_heard,
        "nobody can hear the signal: guest attributes and the runtime config are both off"
    );
    Ok(outcome.signals)
}
