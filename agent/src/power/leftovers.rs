//! What a VM leaves behind under its node's name: a reservation, and a waiter's variable.

use std::collections::BTreeSet;

use anyhow::Result;
use futures_util::{StreamExt, future, stream};
use mill_gce::runtime_config::RuntimeConfig;
use mill_gce::{Deadline, Explain};

use super::CONCURRENCY;
use crate::power::cluster::{Cluster, TIMEOUT};
use crate::slurmctl::{reservation, scontrol};

/// Tries both kinds, and gives what went wrong.
pub async fn remove(cluster: &Cluster, nodes: &BTreeSet<String>) -> Vec<anyhow::Error> {
    if nodes.is_empty() {
        return Vec::new();
    }
    let reservations = async {
        let reserved = reservation::reserved_nodes().await?;
        remove_reservations(reserved.intersection(nodes)).await
    };
    let (reservations, variables) =
        future::join(reservations, remove_variables(cluster, nodes)).await;
    reservations.err().into_iter().chain(variables.err()).collect()
}

/// Goes on past a failure while the controller answers, and gives the last.
pub async fn remove_reservations(nodes: impl Iterator<Item = &String>) -> Result<()> {
    let mut outcome = Ok(());
    for node in nodes {
        if let Err(error) = reservation::delete(node).await {
            outcome = Err(error);
            if !scontrol::controller_answers().await {
                break;
            }
        }
    }
    outcome
}

pub async fn remove_variables(cluster: &Cluster, nodes: &BTreeSet<String>) -> Result<()> {
    let Some((config, path)) = cluster.waiter.as_ref().filter(|_| !nodes.is_empty()) else {
        return Ok(());
    };
    let what = &format!("remove the nodes' variables from the runtime config {config}");
    let client = &RuntimeConfig::new(&cluster.cloud.api, &cluster.place.project, config);
    let deadline = Deadline::after(TIMEOUT).if_throttled(3 * TIMEOUT);
    let variables = client.list(path, deadline).await.if_found().explain(what)?.unwrap_or_default();
    let is_theirs = |key: &&String| matches!(key.split_once('/'), Some(("success" | "failure", node)) if nodes.contains(node));
    let removals = stream::iter(variables.keys().filter(is_theirs)).map(|key| async move {
        client.remove(&format!("{path}/{key}"), deadline).await.explain(what)
    });
    removals
        .buffer_unordered(CONCURRENCY)
        .fold(Ok(()), |all, one| future::ready(all.and(one)))
        .await
}
