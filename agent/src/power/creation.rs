//! Creates one batch of VMs, working round the names that older VMs still hold.

use std::collections::HashSet;
use std::mem;
use std::time::Duration;

use mill_core::cluster::names::label;
use mill_gce::Deadline;
use mill_gce::compute::Instance;
use serde_json::Value;

use super::fail_nodes::fail_nodes;
use super::outcome::{NodeResult, Outcomes};
use super::suspend::delete_each;
use crate::power::cluster::{Cluster, TIMEOUT, Vms};

const POLL: Duration = Duration::from_secs(1);
/// A name may be taken in another zone, where the list doesn't show it.
const MAX_UNSEEN_CLASHES: u32 = 2;

pub struct Creation<'a> {
    pub cluster: &'a Cluster,
    pub properties: &'a Value,
    pub request: &'a str,
    /// Whether a running VM must be from an earlier power-up. Slurm would ignore its slurmd.
    pub replaces_running: bool,
    pub end: Deadline,
}

/// Nodes, by what holds their names.
#[derive(Default)]
struct NameHolders<'a> {
    created: Vec<String>,
    already_there: Vec<String>,
    foreign: Vec<String>,
    free: Vec<String>,
    stale: Vec<&'a Instance>,
}

impl Creation<'_> {
    /// Asks first and looks only if that falls short, so the usual case is a single request.
    pub async fn run(&self, mut wanted: Vec<String>, outcomes: &mut Outcomes) {
        let (mut blocked, mut deleted, mut unseen_clashes) = (Vec::new(), HashSet::new(), 0);
        loop {
            let (shortfall, is_clash) = self.ask(&mut wanted, outcomes).await;
            if wanted.is_empty() && blocked.is_empty() {
                return;
            }
            if self.end.remaining().is_zero() {
                fail_nodes(wanted, &shortfall, outcomes).await;
                return fail_nodes(blocked, "its last VM is still being deleted", outcomes).await;
            }
            let vms = match self.cluster.vms(self.deadline()).await {
                Ok(vms) => vms,
                Err(error) => {
                    fail_nodes(wanted, &shortfall, outcomes).await;
                    return fail_nodes(blocked, &format!("{error:#}"), outcomes).await;
                }
            };

            let mut sorted = NameHolders::default();
            self.sort(mem::take(&mut wanted), &vms, &mut sorted);
            // One name in use can fail the whole request, so the others deserve another.
            let saw_clash = !(sorted.already_there.is_empty()
                && sorted.foreign.is_empty()
                && sorted.stale.is_empty());
            unseen_clashes += u32::from(is_clash && !saw_clash);
            if !(is_clash && (saw_clash || unseen_clashes <= MAX_UNSEEN_CLASHES)) {
                fail_nodes(mem::take(&mut sorted.free), &shortfall, outcomes).await;
            }
            self.sort(mem::take(&mut blocked), &vms, &mut sorted);

            outcomes.add(NodeResult::Created, sorted.created);
            outcomes.add(NodeResult::AlreadyThere, sorted.already_there);
            let foreign = "a VM that is not labelled as this cluster's compute node has its name";
            fail_nodes(sorted.foreign, foreign, outcomes).await;
            let undeleted =
                sorted.stale.iter().copied().filter(|vm| deleted.insert(vm.id.clone())).collect();
            for (name, error) in delete_each(self.cluster, undeleted, self.end).await {
                sorted.stale.retain(|vm| vm.name != name);
                fail_nodes(vec![name], &format!("cannot delete its last VM: {error}"), outcomes)
                    .await;
            }
            blocked = sorted.stale.iter().map(|vm| vm.name.clone()).collect();
            wanted = sorted.free;
            if wanted.is_empty() && !blocked.is_empty() {
                tokio::time::sleep(POLL).await;
            }
        }
    }

    /// Empties `wanted` if all were made. Else gives the cause, and whether it is a name in use.
    async fn ask(&self, wanted: &mut Vec<String>, outcomes: &mut Outcomes) -> (String, bool) {
        if wanted.is_empty() {
            return Default::default();
        }
        match self
            .cluster
            .compute()
            .create(wanted, self.properties, self.deadline(), self.end)
            .await
        {
            Ok(None) => {
                outcomes.add(NodeResult::Created, wanted.drain(..));
                Default::default()
            }
            Ok(Some(cause)) => (cause.to_string(), cause.is_name_in_use()),
            Err(error) => (format!("cannot create its VM: {error}"), false),
        }
    }

    fn sort<'v>(&self, names: Vec<String>, vms: &'v Vms, sorted: &mut NameHolders<'v>) {
        for name in names {
            match vms.get(&name) {
                None => sorted.free.push(name),
                Some(vm) if !self.cluster.owns(vm) => sorted.foreign.push(name),
                // Google removes a VM that it could not start.
                Some(vm) if vm.label(label::REQUEST) == Some(self.request) => {
                    match vm.is_stopped() {
                        true => sorted.free.push(name),
                        false => sorted.created.push(name),
                    }
                }
                Some(vm) if self.replaces_running || !(vm.is_running() || vm.is_starting()) => {
                    sorted.stale.push(vm)
                }
                Some(_) => sorted.already_there.push(name),
            }
        }
    }

    fn deadline(&self) -> Deadline {
        Deadline::after(TIMEOUT.min(self.end.remaining())).if_throttled(self.end.remaining())
    }
}
