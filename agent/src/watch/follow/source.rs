//! The version of the published bundle, worked out anew only when it may have changed.

use std::time::Duration;

use mill_core::bundle::{Bundle, ConfigVersion};
use mill_core::diagnostic::{Code, Finding};
use mill_gce::Deadline;
use tokio::time::Instant;

use crate::config::fetch::{attribute_name, fetch};
use crate::watch::{CLOUD_TIMEOUT, VmSettings, Watch, jittered};

/// Cloud Storage gives no notice of a change.
const OBJECT_INTERVAL: Duration = Duration::from_secs(300);

#[derive(Default)]
pub struct Source {
    attribute: Option<Option<String>>,
    version: Option<ConfigVersion>,
    stale_at: Option<Instant>,
}

impl Source {
    /// `None` if the bundle is bad.
    pub async fn version(
        &mut self,
        watch: &Watch<'_>,
        machine: &VmSettings,
    ) -> Option<ConfigVersion> {
        let attribute =
            attribute_name(&machine.vm).ok().and_then(|name| machine.vm.attribute(&name));
        let is_same = self.attribute.as_ref().is_some_and(|known| known.as_deref() == attribute);
        if is_same && self.stale_at.is_none_or(|at| Instant::now() < at) {
            return self.version.clone();
        }
        let fetched = fetch(Some(watch.cloud), &machine.vm, Deadline::after(CLOUD_TIMEOUT)).await;
        let is_object = attribute.is_some_and(|value| value.starts_with("gs://"));
        let interval = if fetched.is_ok() { OBJECT_INTERVAL } else { OBJECT_INTERVAL / 10 };
        self.stale_at = is_object.then(|| Instant::now() + jittered(interval));
        self.attribute = Some(attribute.map(Into::into));
        self.version = fetched.as_ref().ok().map(Bundle::version);
        let problem =
            fetched.err().map(|error| format!("the published config can't be used: {error:#}"));
        watch.report("bundle", problem.map(|problem| Finding::error(Code::ConfigRefused, problem)));
        watch.note(|watch_state| watch_state.published = self.version.clone());
        self.version.clone()
    }
}
