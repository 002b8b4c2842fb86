//! Deletes VMs, and sees that they are gone.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use mill_gce::Deadline;
use mill_gce::compute::{Instance, Operation};
use tokio::time::{Instant, sleep, sleep_until};

use super::cluster::{Cluster, TIMEOUT};
use super::{CONCURRENCY, vms};

/// Two thirds of Google's quota of writes, so that nodes can still be made meanwhile.
const MOST_PER_MINUTE: usize = 1000;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(15);

#[derive(Default)]
pub struct Deletions<'a> {
    /// By name, with Google's cause.
    pub refused: Vec<(String, String)>,
    /// In the order in which they began. A VM that was gone already has no operation.
    begun: Vec<(&'a Instance, Option<Operation>)>,
}

pub struct Finished {
    pub gone: Vec<String>,
    /// By name, with the cause.
    pub left: Vec<(String, String)>,
}

/// Every VM is tried, even after `end`.
pub async fn begin<'a>(cluster: &Cluster, vms: Vec<&'a Instance>, end: Deadline) -> Deletions<'a> {
    let (compute, started) = (cluster.compute(), Instant::now());
    let delete = |(index, vm)| async move {
        sleep_until(started + Duration::from_secs(60) * (index / MOST_PER_MINUTE) as u32).await;
        (vm, compute.delete(vm, end.step(TIMEOUT)).await)
    };
    let mut replies = stream::iter(vms).enumerate().map(delete).buffer_unordered(2 * CONCURRENCY);
    let mut deletions = Deletions::default();
    while let Some((vm, reply)) = replies.next().await {
        match reply {
            Ok(operation) => deletions.begun.push((vm, operation)),
            Err(error) => deletions.refused.push((vm.name.clone(), error.to_string())),
        }
    }
    deletions
}

impl Deletions<'_> {
    /// Waits for the last few operations, which costs a call each, and then looks at all the VMs.
    pub async fn finish(mut self, cluster: &Cluster, end: Deadline) -> Result<Finished> {
        let (compute, limit) = (cluster.compute(), Deadline::within(end.remaining()));
        let last = self.begun.iter_mut().rev().take(CONCURRENCY);
        let waits = last.map(|(vm, operation)| async {
            let done = compute.wait(operation.take()?, limit.step(TIMEOUT)).await.ok()?;
            let cause = done.cause().filter(|cause| !cause.is_not_found())?;
            Some((vm.name.clone(), cause.to_string()))
        });
        let failed: BTreeMap<_, _> = join_all(waits).await.into_iter().flatten().collect();

        let mut zones: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (vm, _) in self.begun.iter().filter(|(vm, _)| !failed.contains_key(&vm.name)) {
            zones.entry(vm.zone()).or_default().push(*vm);
        }
        let causes = self.refused.into_iter().chain(failed);
        let left = causes.map(|(name, cause)| (name, format!("cannot delete its VM: {cause}")));
        let mut finished = Finished { gone: Vec::new(), left: left.collect() };
        for (zone, going) in zones {
            watch_until_gone(cluster, zone, going, end, &mut finished).await?;
        }
        Ok(finished)
    }
}

async fn watch_until_gone(
    cluster: &Cluster,
    zone: &str,
    mut going: Vec<&Instance>,
    end: Deadline,
    finished: &mut Finished,
) -> Result<()> {
    let mut pause = FIRST_PAUSE;
    loop {
        let names: Vec<_> = going.iter().map(|vm| vm.name.as_str()).collect();
        let vms = vms::named_in_zone(cluster, zone, &names, end).await?;
        let gone = going.extract_if(.., |old| vms.get(&old.name).is_none_or(|vm| vm.id != old.id));
        finished.gone.extend(gone.map(|vm| vm.name.clone()));
        if going.is_empty() || end.remaining().is_zero() {
            break;
        }
        sleep(pause.min(end.remaining())).await;
        pause = LONGEST_PAUSE.min(pause * 2);
    }
    let why = "Google has not finished deleting its VM";
    finished.left.extend(going.iter().map(|vm| (vm.name.clone(), why.into())));
    Ok(())
}
