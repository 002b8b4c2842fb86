//! `power suspend`: deletes the VMs of nodes.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;
use futures_util::{StreamExt, future, stream};
use jiff::Timestamp;
use mill_gce::Deadline;
use mill_gce::compute::Instance;

use super::outcome::{NodeResult, Outcomes};
use super::{CONCURRENCY, config, leftovers};
use crate::power::cluster::{Cluster, TIMEOUT};

/// An ordinary shutdown may take two minutes.
const SHORTEST_WAIT: Duration = Duration::from_secs(180);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

pub async fn suspend(hostlist: &str) -> Result<Outcomes> {
    let asked = Timestamp::now();
    let names = super::expand(hostlist)?;
    let end = Deadline::after(config::resume_timeout().max(SHORTEST_WAIT));
    let cluster = &Cluster::load(TIMEOUT).await?;
    let vms = cluster.vms(Deadline::after(TIMEOUT).if_throttled(end.remaining())).await?;

    let (mut outcomes, mut doomed, mut vacated) =
        (Outcomes::default(), Vec::new(), BTreeSet::new());
    for name in names {
        match vms.get(&name) {
            _ if cluster.class_of(&name).is_none() => {
                outcomes.fail(
                    [name],
                    &format!("left alone: it is no compute node of {}", cluster.cluster),
                );
            }
            Some(vm) if !cluster.owns(vm) => {
                outcomes.fail(
                    [name],
                    &format!(
                        "left alone: its VM is not labelled as a compute node of {}",
                        cluster.cluster
                    ),
                );
            }
            // This run was held up for so long that the node has been resumed since.
            Some(vm) if vm.creation_timestamp > Some(asked) => {
                outcomes.add(NodeResult::Kept, [name])
            }
            vm => {
                doomed.extend(vm);
                outcomes.add(NodeResult::AlreadyGone, vm.is_none().then(|| name.clone()));
                vacated.insert(name);
            }
        }
    }

    // Leftovers go by name, so they go now, long before the name can be used again.
    let (refused, tidied) = future::join(
        delete_each(cluster, doomed.clone(), end),
        leftovers::remove(cluster, &vacated),
    )
    .await;
    for error in tidied {
        outcomes.warn("leftovers", format!("{error:#}"));
    }
    let is_refused: BTreeSet<_> = refused.iter().map(|(name, _)| name).collect();
    doomed.retain(|vm| !is_refused.contains(&vm.name));
    for (name, error) in refused {
        outcomes.fail([name], &format!("cannot delete its VM: {error}"));
    }
    wait_until_gone(cluster, doomed, end, &mut outcomes).await?;
    Ok(outcomes)
}

/// Begins to delete the VMs, and gives the names of those that Google refused.
pub async fn delete_each(
    cluster: &Cluster,
    vms: Vec<&Instance>,
    end: Deadline,
) -> Vec<(String, mill_gce::Error)> {
    let compute = &cluster.compute();
    let deletions = stream::iter(vms).map(|vm| async move {
        let deadline = Deadline::after(TIMEOUT.min(end.remaining())).if_throttled(end.remaining());
        compute.delete(vm, deadline).await.err().map(|error| (vm.name.clone(), error))
    });
    deletions.buffer_unordered(CONCURRENCY).filter_map(future::ready).collect().await
}

/// Watches the list, which costs a call for 500 VMs where their operations would cost one each.
async fn wait_until_gone(
    cluster: &Cluster,
    mut going: Vec<&Instance>,
    end: Deadline,
    outcomes: &mut Outcomes,
) -> Result<()> {
    let mut pause = Duration::from_millis(50);
    while !going.is_empty() && !end.remaining().is_zero() {
        tokio::time::sleep(pause).await;
        pause = LONGEST_PAUSE.min(pause * 2);
        let vms = cluster.vms(Deadline::after(TIMEOUT).if_throttled(end.remaining())).await?;
        let gone = going.extract_if(.., |old| vms.get(&old.name).is_none_or(|vm| vm.id != old.id));
        outcomes.add(NodeResult::Deleted, gone.map(|vm| vm.name.clone()));
    }
    outcomes
        .fail(going.iter().map(|vm| vm.name.clone()), "Google has not finished deleting its VM");
    Ok(())
}
