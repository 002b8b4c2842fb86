//! The resident part: preemption, maintenance, end of life and new config.

mod follow;
mod guard;
mod lifetime;
mod peers;
mod shutdown;

use std::cell::RefCell;
use std::convert::Infallible;
use std::rc::Rc;
use std::time::Duration;

use mill_core::cluster::role::Role;
use mill_core::cluster::settings::Settings;
use mill_core::cluster::vm::Vm;
use mill_core::diagnostic::Finding;
use mill_gce::{Cloud, Deadline};
use tokio::sync::watch::{self, Receiver, Sender};
use tokio::time::sleep;

pub use shutdown::shut_down;

use crate::config::slurm_config;
use crate::host::{Host, sd_notify};
use crate::settings;
use crate::slurmctl::this_node::ThisNode;
use crate::status::watch_file;
use crate::status::watch_state::WatchState;

const CLOUD_TIMEOUT: Duration = Duration::from_secs(30);
/// The runtime config gives no notice of a change.
const SETTINGS_INTERVAL: Duration = Duration::from_secs(900);

/// What the tasks share.
struct Watch<'a> {
    cloud: &'a Cloud,
    host: &'a Host,
    watch_state: RefCell<WatchState>,
}

/// The VM and its settings as last read. Broken settings leave the earlier ones standing.
struct VmSettings {
    vm: Vm,
    role: Role,
    settings: Option<Settings>,
}

type SettingsFeed = Receiver<Option<Rc<VmSettings>>>;

pub async fn run(cloud: &Cloud, host: &Host) -> Infallible {
    let watch = Watch { cloud, host, watch_state: watch_file::load(host).into() };
    let (sender, feed) = watch::channel(None);
    let (vms, maintenance, deadline) = (Sender::new(None), Sender::new(false), Sender::new(None));
    sd_notify::show_status("watching for preemption, maintenance and new config");
    sd_notify::announce_ready();
    let preemption = async {
        let mut poll = cloud.metadata.poll_preempted();
        while !poll.next().await {}
        shutdown::preempted(cloud, host).await;
    };
    let follow_vm = async {
        let mut poll = cloud.metadata.poll_vm();
        loop {
            vms.send_replace(Some(poll.next().await));
        }
    };
    let follow_maintenance = async {
        let mut poll = cloud.metadata.poll_terminating_maintenance();
        loop {
            maintenance.send_replace(poll.next().await);
        }
    };
    // All the rest ends at the notice, so that nothing puts the node back in service.
    let routine = async {
        tokio::join!(
            follow_vm,
            follow_maintenance,
            Box::pin(watch.follow_settings(vms.subscribe(), &sender)),
            Box::pin(lifetime::find_deadline(&watch, feed.clone(), &deadline)),
            Box::pin(guard::run(
                &watch,
                feed.clone(),
                maintenance.subscribe(),
                deadline.subscribe()
            )),
            Box::pin(follow::run(&watch, feed.clone())),
            Box::pin(peers::run(&watch, feed.clone())),
        )
    };
    tokio::select! {
        () = preemption => {}
        _ = routine => {}
    }
    std::future::pending().await
}

impl Watch<'_> {
    async fn follow_settings(
        &self,
        mut vms: Receiver<Option<Vm>>,
        feed: &Sender<Option<Rc<VmSettings>>>,
    ) {
        loop {
            let vm = vms.borrow_and_update().clone();
            if let Some(vm) = vm {
                self.read_settings(vm, feed).await;
            }
            tokio::select! {
                _ = vms.changed() => {}
                () = sleep(jittered(SETTINGS_INTERVAL)) => {}
            }
        }
    }

    async fn read_settings(&self, vm: Vm, feed: &Sender<Option<Rc<VmSettings>>>) {
        let earlier = feed.borrow().clone();
        let (role, settings) = match &earlier {
            // A new bundle or SSH key is no reason to wait for the runtime config.
            Some(machine)
                if machine.vm != vm && own_attributes(&machine.vm).eq(own_attributes(&vm)) =>
            {
                (machine.role, machine.settings.clone())
            }
            _ => {
                let loaded =
                    settings::load(self.cloud, &vm, self.host, Deadline::after(CLOUD_TIMEOUT))
                        .await;
                let problem = loaded.settings.as_ref().err().map(|error| format!("{error:#}"));
                self.report(
                    "settings",
                    problem.map(|problem| Finding::warning("setting-refused", problem)),
                );
                (loaded.role, loaded.settings.ok().or_else(|| earlier?.settings.clone()))
            }
        };
        feed.send_replace(Some(Rc::new(VmSettings { vm, role, settings })));
    }

    fn note(&self, change: impl FnOnce(&mut WatchState)) {
        let mut watch_state = self.watch_state.borrow_mut();
        let before = watch_state.clone();
        change(&mut watch_state);
        if *watch_state != before
            && let Err(error) = watch_file::save(self.host, &watch_state)
        {
            tracing::warn!("{error:#}");
        }
    }

    /// Replaces what was said on `topic`, and logs it if it is news.
    fn report(&self, topic: &str, finding: Option<Finding>) {
        self.note(|watch_state| {
            let old = watch_state.findings.remove(topic);
            let Some(finding) = finding else { return };
            if old.as_ref() != Some(&finding) {
                tracing::info!(code = finding.code, "{finding}");
            }
            watch_state.findings.insert(topic.into(), finding);
        });
    }
}

/// `None` under `--root`, and if the installed config has no such node.
fn this_node(host: &Host, vm_name: Option<&str>) -> Option<ThisNode> {
    let host_name = host.name()?;
    ThisNode::find(slurm_config::installed(host)?, vm_name.map_or(host_name, Into::into))
}

fn own_attributes(vm: &Vm) -> impl Iterator<Item = (&String, &String)> {
    let all = vm.instance_attributes.iter().chain(&vm.project_attributes);
    all.filter(|(key, _)| key.contains("mill-") || *key == "cluster")
}

/// Waits for the first settings, and from then on gives the latest.
async fn latest(feed: &mut SettingsFeed) -> Rc<VmSettings> {
    loop {
        if let Some(machine) = feed.borrow_and_update().clone() {
            return machine;
        }
        // The sender lives as long as the tasks do.
        let _ = feed.changed().await;
    }
}

/// So that a thousand nodes don't act in step.
fn jittered(interval: Duration) -> Duration {
    interval.mul_f32(0.75 + fastrand::f32() / 2.0)
}
