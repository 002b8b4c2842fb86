//! Notices new config, and with `follow-config` takes it: the controller first, then the others.

mod controller;
mod daemon;
mod follower;

use std::time::Duration;

use anyhow::Result;
use mill_core::bundle::ConfigVersion;
use mill_core::cluster::role::Role;
use mill_core::diagnostic::Finding;
use mill_core::failure::Failure;
use mill_core::formats::report::Phase;
use mill_gce::Deadline;
use tokio::time::{Instant, sleep};

use super::{CLOUD_TIMEOUT, Views, VmSettings, Watch, jittered, latest};
use crate::config::install;
use crate::status::report_file;

/// A look at two local files, for a config that was installed by hand.
const TICK: Duration = Duration::from_secs(2);
/// Cloud Storage gives no notice of a change.
const OBJECT_INTERVAL: Duration = Duration::from_secs(300);
const LONGEST_PAUSE: Duration = Duration::from_secs(300);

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
            !self.installed.as_ref().is_some_and(|own| own.is(published))
        };
        self.published.as_ref().filter(|_| self.follows).filter(is_new)
    }
}

pub async fn run(watch: &Watch<'_>, mut views: Views) {
    let (mut source, mut announced) = (Source::default(), None);
    // The last situation acted on, when it arose, and when to look at it again.
    let mut last: Option<(ConfigVersions, Instant, Option<Instant>)> = None;
    loop {
        let view = latest(&mut views).await;
        let report = report_file::load(watch.host).ok().flatten();
        // The boot installs the config itself, and a machine that is stopping needs none.
        let is_running =
            report.as_ref().is_none_or(|r| matches!(r.phase, Phase::Ready | Phase::Failed));
        if view.role != Role::Filer && is_running {
            let installed = install::installed_revision(watch.host).map(|revision| {
                let digest = report
                    .filter(|r| r.revision.as_ref() == Some(&revision))
                    .and_then(|r| r.digest);
                ConfigVersion { revision, digest }
            });
            let follows = view.settings.as_ref().is_some_and(|settings| settings.follow_config);
            let versions = ConfigVersions {
                installed,
                published: source.edition(watch, &view).await,
                follows,
            };
            let (since, again) = match &last {
                Some((old, since, again)) if *old == versions => (*since, *again),
                _ => (Instant::now(), Some(Instant::now())),
            };
            if again.is_some_and(|again| again <= Instant::now()) {
                let mut is_settled = act(watch, &view, &versions).await;
                if view.role == Role::Control {
                    is_settled &= controller::announce(watch, &mut announced).await;
                }
                let pause = jittered((since.elapsed() / 3).clamp(TICK, LONGEST_PAUSE));
                last = Some((versions, since, (!is_settled).then(|| Instant::now() + pause)));
            }
        }
        tokio::select! {
            _ = views.changed() => {}
            () = sleep(TICK) => {}
        }
    }
}

/// Says whether there is nothing more to wait for.
async fn act(watch: &Watch<'_>, view: &VmSettings, versions: &ConfigVersions) -> bool {
    let outcome: Result<bool> = match view.role {
        Role::Control => Box::pin(controller::apply_on_controller(watch, versions)).await,
        _ => Box::pin(follower::follow(watch, view, versions)).await,
    };
    let revision = versions.published.as_ref().map_or("", |published| &published.revision);
    let refusal = |error| {
        Finding::error(
            "config-refused",
            format!("revision {revision} of the config was not taken: {error:#}"),
        )
    };
    watch.report("follow", outcome.as_ref().err().map(refusal));
    // A bad bundle stays bad. Anything else may pass.
    outcome.unwrap_or_else(|error| matches!(error.downcast_ref(), Some(Failure::BadConfig(_))))
}

/// The published bundle's edition, worked out anew only when it may have changed.
#[derive(Default)]
struct Source {
    attribute: Option<Option<String>>,
    edition: Option<ConfigVersion>,
    stale_at: Option<Instant>,
}

impl Source {
    async fn edition(&mut self, watch: &Watch<'_>, view: &VmSettings) -> Option<ConfigVersion> {
        let attribute =
            install::attribute_name(&view.vm).ok().and_then(|name| view.vm.attribute(&name));
        let is_same = self.attribute.as_ref().is_some_and(|known| known.as_deref() == attribute);
        if is_same && self.stale_at.is_none_or(|at| Instant::now() < at) {
            return self.edition.clone();
        }
        let fetched =
            install::fetch(Some(watch.cloud), &view.vm, Deadline::after(CLOUD_TIMEOUT)).await;
        let is_object = attribute.is_some_and(|value| value.starts_with("gs://"));
        let interval = if fetched.is_ok() { OBJECT_INTERVAL } else { OBJECT_INTERVAL / 10 };
        self.stale_at = is_object.then(|| Instant::now() + jittered(interval));
        self.attribute = Some(attribute.map(Into::into));
        self.edition = fetched.as_ref().ok().map(|bundle| bundle.edition());
        let problem =
            fetched.err().map(|error| format!("the published config can't be used: {error:#}"));
        watch.report("bundle", problem.map(|problem| Finding::error("config-refused", problem)));
        watch.note(|watch_state| watch_state.published = self.edition.clone());
        self.edition.clone()
    }
}
