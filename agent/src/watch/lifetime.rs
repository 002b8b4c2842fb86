//! Learns when Google will stop this VM. Uptime and `preemptible` can't tell.

use std::time::Duration;

use jiff::Timestamp;
use mill_core::cluster::role::Role;
use mill_core::diagnostic::Finding;
use mill_gce::Deadline;
use mill_gce::compute::Compute;
use tokio::sync::watch::Sender;
use tokio::time::sleep;

use super::{CLOUD_TIMEOUT, SettingsFeed, Watch, jittered, latest};

const RETRY_INTERVAL: Duration = Duration::from_secs(60);

/// `deadline` holds `None` until the answer is known, and then the answer.
pub async fn find_deadline(
    watch: &Watch<'_>,
    mut views: SettingsFeed,
    deadline: &Sender<Option<Option<Timestamp>>>,
) {
    // It is fixed at each start of the VM, so one answer is enough.
    let mut from_api = None;
    loop {
        let view = latest(&mut views).await;
        let from_setting = view.settings.as_ref().and_then(|settings| settings.deadline);
        let mut problem = None;
        if from_setting.is_none() && from_api.is_none() {
            let compute = Compute::new(&watch.cloud.api, &view.vm.project, &view.vm.zone);
            match compute.instance(&view.vm.name, Deadline::after(CLOUD_TIMEOUT)).await {
                Ok(instance) => from_api = Some(instance.and_then(|vm| vm.end_of_life())),
                Err(error) => {
                    if !matches!(error, mill_gce::Error::GaveUp { .. }) {
                        from_api = Some(None);
                    }
                    problem = Some(format!(
                        "cannot learn when this VM will be stopped: {error}; allow it \
                         compute.instances.get, or set `deadline`"
                    ));
                }
            }
        }
        if problem.is_some() || from_setting.is_some() || from_api.flatten().is_some() {
            let problem = problem.filter(|_| view.role == Role::Compute);
            watch.report(
                "deadline",
                problem.map(|problem| Finding::note("deadline-unknown", problem)),
            );
        }
        let known = from_setting.map(Some).or(from_api);
        if let Some(end) = known {
            watch.note(|watch_state| watch_state.deadline = end);
            deadline.send_if_modified(|old| old.replace(end) != Some(end));
        }
        tokio::select! {
            _ = views.changed() => {}
            () = sleep(jittered(RETRY_INTERVAL)), if known.is_none() => {}
        }
    }
}
