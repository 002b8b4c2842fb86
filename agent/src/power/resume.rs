//! `power resume`: makes the VMs of nodes, or gives the nodes back to Slurm with the reason.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::time::Duration;

use anyhow::Result;
use futures_util::future::join_all;
use mill_gce::Deadline;
use mill_gce::compute::Compute;
use serde_json::Value;

use super::creation::Creation;
use super::fail_nodes::fail_nodes;
use super::properties::VmTemplate;
use super::{Outcomes, config, software};
use crate::host::sd_notify;
use crate::power::cluster::{Cluster, TIMEOUT};

const TIME_TO_GIVE_BACK: Duration = Duration::from_secs(20);

pub async fn resume(hostlist: &str) -> Result<Outcomes> {
    let names = super::expand(hostlist)?;
    // Slurm ends this program at ResumeTimeout, and the reason must reach it before that.
    let timeout = config::resume_timeout();
    let end = Deadline::after(timeout - TIME_TO_GIVE_BACK.min(timeout / 2));
    let mut outcomes = Outcomes::default();
    match create_all(&names, end, &mut outcomes).await {
        Ok(()) => Ok(outcomes),
        Err(error) => {
            fail_nodes(names.into_iter().collect(), &format!("{error:#}"), &mut outcomes).await;
            Err(error)
        }
    }
}

/// Fails only before any node has been dealt with.
async fn create_all(
    names: &BTreeSet<String>,
    end: Deadline,
    outcomes: &mut Outcomes,
) -> Result<()> {
    let cluster = &Cluster::load(TIMEOUT.min(end.remaining())).await?;
    let defaults =
        &cluster.settings.node_defaults(config::cloud_nodes().max(names.len() as u64))?;
    let deadline = Deadline::after(TIMEOUT.min(end.remaining())).if_throttled(end.remaining());
    let software =
        software::attachment(cluster, &defaults.software, names.len(), deadline, outcomes).await?;
    let request = &format!("{:016x}", fastrand::u64(..));
    let order = VmTemplate {
        cluster: &cluster.cluster,
        project: &cluster.place.project,
        request,
        defaults,
        software,
    };

    let mut classes: BTreeMap<_, Vec<String>> = BTreeMap::new();
    for name in names {
        classes.entry(cluster.class_of(name)).or_default().push(name.clone());
    }
    let properties = |class: Option<&str>| match class {
        Some(class) => order.properties(class, &config::class(class)?),
        None => {
            anyhow::bail!("its name is not {}-node-<class>-<n>, in lower case", cluster.cluster)
        }
    };
    let classes: Vec<(Result<Value>, _)> =
        classes.into_iter().map(|(class, names)| (properties(class), names)).collect();

    // Slurm asks once for each power-up. Its variable shows through a wrapper of the operator's.
    let replaces_running = sd_notify::is_slurm() || env::var_os("SLURM_RESUME_FILE").is_some();
    let batches = classes.iter().flat_map(|(properties, names)| {
        names.chunks(Compute::MAX_BULK).map(move |names| async move {
            let mut outcomes = Outcomes::default();
            match properties {
                Ok(properties) => {
                    let creation = Creation { cluster, properties, request, replaces_running, end };
                    creation.run(names.to_vec(), &mut outcomes).await;
                }
                Err(error) => {
                    fail_nodes(names.to_vec(), &format!("{error:#}"), &mut outcomes).await
                }
            }
            outcomes
        })
    });
    join_all(batches).await.into_iter().for_each(|batch| outcomes.merge(batch));
    Ok(())
}
