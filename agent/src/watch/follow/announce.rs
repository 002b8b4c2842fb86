//! The controller tells the other machines which config it runs, and which it has refused. All
//! but compute nodes also keep their guest attribute current.

use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use mill_core::bundle::ConfigVersion;
use mill_core::diagnostic::{Code, Finding};
use mill_core::formats::report::Phase;
use mill_core::formats::summary::Summary;
use mill_gce::Deadline;

use super::{ConfigVersions, Next};
use crate::config::{fallback, refusal, slurm_config};
use crate::host::Host;
use crate::host::paths::SLURM_CONF;
use crate::readiness::{GuestChannel, Sent};
use crate::slurmctl::config_notice::{self, Answer, Notice};
use crate::status;
use crate::watch::{CLOUD_TIMEOUT, Watch};

const RETRY_PAUSE: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Announcer {
    /// As last published.
    summary: Option<Summary>,
    /// When to try again, after a failure.
    retry_at: Option<Instant>,
}

impl Announcer {
    /// `is_bad` says that the published config has just been turned away for good.
    pub async fn announce(
        &mut self,
        watch: &Watch<'_>,
        versions: &ConfigVersions,
        is_bad: bool,
    ) -> Next {
        let host = watch.host;
        let Ok(Some(report)) = status::current(host) else { return Next::Done };
        let (installed, published) = (ConfigVersion::of(&report), versions.published.clone());
        let is_refused = published.as_ref().is_some_and(|published| {
            (is_bad || refusal::is_remembered(host, published))
                && !installed.as_ref().is_some_and(|own| own.matches(published))
        });
        let notice = Notice { running: installed, published, is_refused };

        let offered = match notice.refused().zip(notice.running.as_ref()) {
            Some((refused, installed)) => fallback::offer(host, refused, installed),
            None => fallback::withdraw(host),
        };
        let warning = |error| {
            let message = format!(
                "new nodes fail, since they can't be given this machine's config: {error:#}"
            );
            Finding::warning(Code::ConfigRefused, message)
        };
        watch.report("fallback", offered.err().map(warning));

        let posted = post(host, notice).await;
        let warning = |error| {
            let message = format!("cannot tell the nodes which config slurmctld runs: {error:#}");
            Finding::warning(Code::ConfigUnannounced, message)
        };
        watch.report("notice", posted.as_ref().err().map(warning));
        match (self.publish_summary(watch, Summary::from(&report)).await, posted) {
            (Next::Done, Ok(Next::Done)) => Next::Done,
            _ => Next::Retry,
        }
    }

    /// For `mill`, which reads a machine's revision and findings from outside.
    pub async fn keep_current(&mut self, watch: &Watch<'_>) {
        if self.retry_at.is_some_and(|time| time > Instant::now()) {
            return;
        }
        // The boot publishes for itself, and so does the shutdown.
        if let Ok(Some(report)) = status::current(watch.host)
            && matches!(report.phase, Phase::Ready | Phase::Failed)
        {
            let next = self.publish_summary(watch, Summary::from(&report)).await;
            self.retry_at = matches!(next, Next::Retry).then(|| Instant::now() + RETRY_PAUSE);
        }
    }

    /// For `mill-agent wait`, and for machines that can't ask Slurm or have an older agent.
    async fn publish_summary(&mut self, watch: &Watch<'_>, summary: Summary) -> Next {
        let is_same = |old: &Summary| summary == Summary { time: summary.time, ..old.clone() };
        if !self.summary.as_ref().is_some_and(is_same) {
            let channel = GuestChannel(&watch.cloud.metadata);
            let sent = channel.publish_summary(&summary, Deadline::after(CLOUD_TIMEOUT)).await;
            self.summary = (!matches!(sent, Sent::Failed { .. })).then_some(summary);
        }
        if self.summary.is_some() { Next::Done } else { Next::Retry }
    }
}

async fn post(host: &Host, mut notice: Notice) -> Result<Next> {
    let Some(config) = slurm_config::installed(host) else { bail!("there is no {SLURM_CONF}") };
    let slurm_conf = host.path(SLURM_CONF);
    let standing = match config_notice::read(host, &config, &slurm_conf).await {
        Answer::NotAsked => return Ok(Next::Done),
        // The report says so already if slurmctld is down.
        Answer::Unreachable if !config_notice::controller_listens(host, &config).await => {
            return Ok(Next::Retry);
        }
        Answer::Unreachable | Answer::NoNotice => Notice::default(),
        Answer::Notice(standing) => standing,
    };
    // A config that was installed by hand counts only once slurmctld has read it.
    let is_unread = config_notice::controller_runs(host, &slurm_conf).await == Some(false);
    if is_unread {
        notice.running = standing.running;
    }
    config_notice::post(host, &config, &notice).await?;
    Ok(if is_unread { Next::Retry } else { Next::Done })
}
