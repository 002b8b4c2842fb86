//! Which idle nodes Slurm's power saving leaves running, and how long it lets the others idle.
//!
//! `SuspendExcStates` keeps a node for whoever drained it, but can't tell an administrator's drain
//! from the agent's or Slurm's own. `power recover` powers those down in Slurm's place.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use mill_core::slurm::Config;
use mill_core::slurm::hostlist::Hostlist;

use crate::slurmctl::node_state::Flag;
use crate::slurmctl::nodes::NodeStatus;
use crate::slurmctl::scontrol;

#[derive(Default)]
pub struct SuspendRules {
    kept_states: Vec<Flag>,
    kept_nodes: Vec<Hostlist>,
    kept_partitions: Vec<String>,
    /// `None` is never.
    suspend_time_s: Option<i64>,
    /// Of the partitions that have a SuspendTime of their own.
    partition_times_s: BTreeMap<String, Option<i64>>,
}

impl SuspendRules {
    /// Asks the controller, since `scontrol update` can change the exceptions while it runs.
    pub async fn read(config: Option<&Config>) -> Result<Self> {
        let shown = scontrol::run(&["show", "config"]).await;
        Ok(Self::parse(&shown.context("cannot read Slurm's config")?, config))
    }

    pub fn parse(shown: &str, config: Option<&Config>) -> Self {
        let value = |key: &str| {
            let mut settings = shown.lines().filter_map(|line| line.split_once('='));
            settings.find(|(own, _)| own.trim() == key).map_or("", |(_, value)| value.trim())
        };
        let is_kept = |flag: &Flag| {
            value("SuspendExcStates").split(',').any(|word| word.eq_ignore_ascii_case(flag.into()))
        };
        let partitions = config.into_iter().flat_map(Config::partitions);
        Self {
            kept_states: [Flag::Down, Flag::Drain, Flag::Fail]
                .into_iter()
                .filter(is_kept)
                .collect(),
            kept_nodes: kept_nodes(value("SuspendExcNodes"), config),
            kept_partitions: value("SuspendExcParts").split(',').map(Into::into).collect(),
            suspend_time_s: seconds(value("SuspendTime")),
            partition_times_s: partitions
                .filter_map(|own| Some((own.name().into(), seconds(own.value("SuspendTime")?))))
                .collect(),
        }
    }

    /// Whether only the node's state keeps Slurm from powering it down.
    pub fn keeps_for_its_state(&self, node: &NodeStatus) -> bool {
        is_idle_out_of_service(node) && node.state.has_any(&self.kept_states)
    }

    /// Whether Slurm would have powered the node down by now, but for its state.
    pub fn is_overdue(&self, name: &str, node: &NodeStatus, now: i64) -> bool {
        let partitions = || node.partitions.iter().flat_map(|list| list.split(','));
        let is_exempt = self.kept_nodes.iter().any(|list| list.contains(name))
            || partitions().any(|own| self.kept_partitions.iter().any(|kept| kept == own));
        let own_times = partitions().filter_map(|own| self.partition_times_s.get(own).copied());
        let longest = own_times.max_by_key(|time| time.unwrap_or(i64::MAX));
        let idle_since = node.last_busy.max(node.reason_time).unwrap_or_default();
        self.keeps_for_its_state(node)
            && !is_exempt
            && longest.unwrap_or(self.suspend_time_s).is_some_and(|time| now - idle_since >= time)
    }
}

/// Up, with no job and none to come.
pub fn is_idle_out_of_service(NodeStatus { state, .. }: &NodeStatus) -> bool {
    state.is_on() && state.is_out_of_service() && !state.has_jobs() && !state.has(Flag::PowerDown)
}

/// A range with a count, such as `n[1-9]:2`, keeps only usable nodes. Those without follow them.
fn kept_nodes(list: &str, config: Option<&Config>) -> Vec<Hostlist> {
    let uncounted = match list.rsplit_once(':') {
        Some((_, rest)) => rest.split_once(',').map_or("", |(_, rest)| rest),
        None => list,
    };
    let version = config.map_or(mill_core::slurm::Version::DEFAULT, Config::version);
    Hostlist::parse(uncounted, version).into_iter().collect()
}

/// From the likes of `300` and `300 sec`. `INFINITE` and `-1` give `None`.
fn seconds(value: &str) -> Option<i64> {
    value.split(' ').next()?.parse::<u32>().ok().map(Into::into)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_node_is_overdue_only_if_slurm_would_have_taken_it() {
        let node = NodeStatus {
            state: "IDLE+DRAIN".into(),
            last_busy: Some(100),
            reason_time: Some(700),
            partitions: Some("a,b".into()),
            ..NodeStatus::default()
        };
        for (first, expected) in [
            ("", true),
            ("SuspendTime = 301 sec", false),
            ("SuspendTime = INFINITE", false),
            ("SuspendExcStates = DOWN", false),
            ("SuspendExcParts = b,c", false),
            ("SuspendExcNodes = (null)", true),
            ("SuspendExcNodes = n[1-2]", false),
            ("SuspendExcNodes = n[1-2]:1", true),
            ("SuspendExcNodes = m[1-2]:1,n1", false),
        ] {
            let shown = format!("{first}\nSuspendExcStates = down,drain\nSuspendTime = 300 sec\n");
            let rules = SuspendRules::parse(&shown, None);
            assert_eq!(rules.is_overdue("n1", &node, 1000), expected, "{first}");
        }
    }
}
