//! Notices new config, and with `follow-config` takes it: the controller first, then the others.

mod announce;
mod controller;
mod daemon;
mod discovery;
mod follower;
mod pace;
mod source;

use std::time::Duration;

use anyhow::Result;
use mill_core::bundle::ConfigVersion;
use mill_core::cluster::role::Role;
use mill_core::diagnostic::{Code, Finding};
use mill_core::failure::Failure;
use mill_core::formats::report::Phase;
use mill_gce::Deadline;
use tokio::time::{Instant, sleep};

use super::{CLOUD_TIMEOUT, SettingsFeed, VmSettings, Watch, jittered, latest};
use crate::config::install::{Installer, Policy};
use crate::config::job_guard;
use crate::status::{self, report_file};
use announce::Announcer;
use pace::{LONGEST_PAUSE, Pace};
use source::Source;

/// How often two local files are read, to notice a config that was installed by hand.
const TICK: Duration = Duration::from_secs(2);

/// The configs that this machine has to choose between.
#[derive(Clone, PartialEq)]
struct ConfigVersions {
    installed: Option<ConfigVersion>,
    /// `None` if the published bundle is bad.
    published: Option<ConfigVersion>,
    follows: bool,
}

impl ConfigVersions {
    /// The published config, if this machine should move to it.
    fn pending(&self) -> Option<&ConfigVersion> {
        let is_new = |published: &&ConfigVersion| {
            !self.installed.as_ref().is_some_and(|own| own.matches(published))
        };
        self.published.as_ref().filter(|_| self.follows).filter(is_new)
    }
}

enum Next {
    /// Nothing is left to do until the versions change.
    Done,
    Retry,
}

/// The work on one set of versions.
struct Round {
    versions: ConfigVersions,
    pace: Pace,
    due: Option<Instant>,
}

pub async fn run(watch: &Watch<'_>, mut feed: SettingsFeed) {
    let (mut source, mut announcer, mut last) = (Source::default(), Announcer::default(), None);
    loop {
        let machine = latest(&mut feed).await;
        if let Some(versions) = versions(watch, &machine, &mut source).await {
            let round = last.take().filter(|round: &Round| round.versions == versions);
            let round = last.insert(round.unwrap_or_else(|| {
                let pace = Pace::of(watch.host, &machine);
                Round { versions, due: Some(pace.first_turn()), pace }
            }));
            if round.due.is_some_and(|due| due <= Instant::now()) {
                round.due = take_turn(watch, &machine, round, &mut announcer).await;
            }
        }
        // Between turns, so that a controller names no config that slurmctld has yet to take.
        if machine.role != Role::Compute {
            Box::pin(announcer.keep_current(watch)).await;
        }
        let due = last.as_ref().and_then(|round| round.due).filter(|due| *due > Instant::now());
        tokio::select! {
            _ = feed.changed() => {}
            () = sleep(due.map_or(TICK, |due| TICK.min(due - Instant::now()))) => {}
        }
    }
}

/// `None` if this machine has no business with the config now.
async fn versions(
    watch: &Watch<'_>,
    machine: &VmSettings,
    source: &mut Source,
) -> Option<ConfigVersions> {
    let report = report_file::load(watch.host).ok().flatten();
    // The boot installs the config itself, and a machine that is stopping needs none.
    let is_running =
        report.as_ref().is_none_or(|r| matches!(r.phase, Phase::Ready | Phase::Failed));
    if machine.role == Role::Filer || !is_running {
        return None;
    }
    let published = source.version(watch, machine).await;
    let is_postponed = machine.role == Role::Control
        && job_guard::postponed(watch.host).is_some_and(|version| Some(version) == published);
    Some(ConfigVersions {
        installed: status::installed_version(watch.host, report.as_ref()),
        follows: is_postponed || machine.settings.as_ref().is_some_and(|all| all.follow_config),
        published,
    })
}

/// Gives the time of the next turn.
async fn take_turn(
    watch: &Watch<'_>,
    machine: &VmSettings,
    round: &mut Round,
    announcer: &mut Announcer,
) -> Option<Instant> {
    let Round { versions, pace, .. } = round;
    let outcome = match machine.role {
        Role::Control => Box::pin(controller::apply(watch, versions)).await,
        _ => Box::pin(follower::follow(watch, machine, versions, pace)).await,
    };
    let revision = versions.published.as_ref().map_or("", |published| &published.revision);
    let refusal = |error| {
        let message = format!("revision {revision} of the config was not taken: {error:#}");
        Finding::error(Code::ConfigRefused, message)
    };
    watch.report("follow", outcome.as_ref().err().map(refusal));
    // A bad bundle stays bad. Anything else may pass.
    let is_bad =
        outcome.as_ref().is_err_and(|e| matches!(e.downcast_ref(), Some(Failure::BadConfig(_))));
    let next = outcome.unwrap_or(if is_bad { Next::Done } else { Next::Retry });
    if machine.role != Role::Control {
        return matches!(next, Next::Retry).then(|| pace.next_turn(Instant::now()));
    }
    Some(match (next, Box::pin(announcer.announce(watch, versions, is_bad)).await) {
        // slurmctld may lose its saved state, and the notice with it.
        (Next::Done, Next::Done) => Instant::now() + jittered(LONGEST_PAUSE),
        _ => pace.next_turn(Instant::now()),
    })
}

/// Installs what is published now, and notes it in the report.
async fn install(watch: &Watch<'_>, policy: Policy) -> Result<ConfigVersion> {
    let (installer, deadline) = (Installer::begin(watch.host)?, Deadline::after(CLOUD_TIMEOUT));
    let vm = watch.cloud.metadata.vm(deadline).await?;
    let installed = installer.install(Some(watch.cloud), &vm, policy, deadline).await?;
    status::note_installed(watch.host, &installed.version());
    tracing::info!(revision = installed.revision, "{installed}");
    Ok(installed.version())
}
