//! Cloud nodes start only while power saving is on.

use super::Members;
use crate::diagnostic::{Code, Diagnostic};
use crate::slurm::Config;
use crate::slurm::config::partition::Partition;
use crate::slurm::syntax::{Entry, number};

/// Nodes a minute.
const MAX_RATE: u64 = 60_000;
const MAX_INTERVAL_S: i64 = 60;

/// A program that is named and can't be run is reported with the other scripts.
pub fn why_off(config: &Config, members: Members) -> Option<Diagnostic> {
    let cloud = config.node_lines.iter().find(|line| line.is_cloud())?;
    let state = cloud.record.entry_to_mark(&["State"]);
    let missing =
        ["ResumeProgram", "SuspendProgram"].into_iter().find(|key| config.value(key).is_none());
    let (entry, cause) = if !has_suspend_time(config, members) {
        let cause = "no finite SuspendTime is set, for the cluster or on a partition's own line";
        (config.entry("SuspendTime").unwrap_or(state), cause.into())
    } else if let Some(key) = missing {
        (state, format!("there is no {key}"))
    } else {
        too_fast_or_slow(config)?
    };
    let message = format!(
        "power saving is off, because {cause}, so no cloud node ever starts and jobs stay CONFIGURING"
    );
    Some(entry.warning(Code::PowerSavingOff, message))
}

fn has_suspend_time(config: &Config, members: Members) -> bool {
    let per_node = config.version().has_suspend_time_per_node();
    let is_finite =
        |time: &str| !["NONE", "INFINITE", "-1"].iter().any(|word| word.eq_ignore_ascii_case(time));
    // PartitionName=DEFAULT doesn't hand this key on.
    let sets_it =
        |partition: &Partition| match partition.record.own_entry("SuspendTime").map(Entry::value) {
            Some(time) if per_node => {
                is_finite(time) && members(partition).is_none_or(|nodes| !nodes.is_empty())
            }
            Some(time) => is_finite(time) || time.eq_ignore_ascii_case("NONE"),
            None => false,
        };
    config.value("SuspendTime").is_some_and(is_finite)
        || config.node_lines.iter().any(|line| line.value("SuspendTime").is_some_and(is_finite))
        || config.partitions.iter().any(sets_it)
}

fn too_fast_or_slow(config: &Config) -> Option<(&Entry, String)> {
    if !config.version().limits_power_save_rates() {
        return None;
    }
    let keys = ["ResumeRate", "SuspendRate"];
    let rate = |key| number::unsigned(config.value(key)?, u16::MAX.into());
    if let Some(key) = keys.into_iter().find(|key| rate(key) > Some(MAX_RATE)) {
        return Some((config.entry(key)?, format!("{key} is above {MAX_RATE}")));
    }
    let option =
        ["power_save_interval=", "power_save_min_interval="].into_iter().find(|option| {
            let seconds = config.option("SlurmctldParameters", option).map(number::split_integer);
            seconds.is_some_and(|(seconds, _)| seconds > MAX_INTERVAL_S)
        })?;
    let entry = config.entry("SlurmctldParameters").filter(|_| keys.map(rate) != [Some(0); 2])?;
    Some((entry, format!("{} is above {MAX_INTERVAL_S}", option.trim_end_matches('='))))
}
