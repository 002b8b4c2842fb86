//! Trackable resources: the list that is accounted for, their weights, and licences.

use std::collections::HashSet;

use super::error_if_tested_version;
use crate::diagnostic::{Code, Diagnostic};
use crate::slurm::syntax::Entry;
use crate::slurm::syntax::number::{split_float, split_integer};
use crate::slurm::{Config, Version};
use crate::text::one_line;

const BUILT_IN: &[&str] = &["billing", "cpu", "energy", "fs/disk", "mem", "node", "pages", "vmem"];
const NAMED_KINDS: &[&str] = &["bb/", "fs/", "gres/", "ic/", "license/"];

pub fn refused(config: &Config) -> Vec<Diagnostic> {
    let version = config.version();
    let list = config.value("AccountingStorageTRES").unwrap_or_default().to_ascii_lowercase();
    let listed = list.split(',').map(|name| name.trim_matches(['"', '\'', ' ']));
    let listed: Vec<_> = listed.filter(|name| !name.is_empty()).collect();
    let has_database = config.loads("AccountingStorageType", "slurmdbd");
    let mut tracked: HashSet<&str> = BUILT_IN.iter().chain(&listed).copied().collect();
    if tracked.contains("gres/gpu") {
        tracked.extend(["gres/gpumem", "gres/gpuutil"]);
    }

    let partitions = config.partitions.iter().map(|p| p.record.entry("TRESBillingWeights"));
    let nodes = config.node_lines.iter().map(|line| line.record.entry("TRESWeights"));
    let priority = config.entry("PriorityWeightTRES").filter(|_| config.uses_multifactor());
    // Many lines inherit one default.
    let mut seen = HashSet::new();
    let weights = partitions.chain(nodes).chain([priority]).flatten();
    let weights = weights.filter(|entry| seen.insert(entry.value().as_ptr()));

    let accounted = config.entry("AccountingStorageTRES");
    (weights.filter_map(|entry| bad_weights(entry, &tracked, has_database)))
        .chain(accounted.and_then(|entry| bad_list(entry, &listed, has_database)))
        .chain(config.entry("Licenses").and_then(|entry| bad_licenses(entry, version)))
        .map(|diagnostic| error_if_tested_version(diagnostic, version))
        .collect()
}

fn bad_list(entry: &Entry, listed: &[&str], has_database: bool) -> Option<Diagnostic> {
    let mut extra =
        listed.iter().filter(|name| !BUILT_IN.contains(name) && !name.starts_with("fs/disk"));
    extra.find_map(|name| {
        let shown = one_line(name, 60);
        if !NAMED_KINDS.iter().any(|kind| name.starts_with(kind)) {
            let message =
                format!("slurmctld exits on `{shown}`: a TRES is such as gres/gpu or license/NAME");
            return Some(entry.error(Code::BadValue, message));
        }
        let message = format!(
            "accounting for {shown} needs AccountingStorageType=accounting_storage/slurmdbd"
        );
        (!has_database).then(|| entry.error(Code::ConflictingSettings, message))
    })
}

fn bad_weights(entry: &Entry, tracked: &HashSet<&str>, has_database: bool) -> Option<Diagnostic> {
    let items = entry.value().split(',').filter(|item| !item.is_empty());
    let faults = items.filter_map(|item| {
        let shown = one_line(item, 60);
        let (name, weight) = item.split_once('=').unwrap_or((item, ""));
        if !is_weight(weight) {
            let message = format!(
                "slurmctld exits on `{shown}` in {}: write a name and a number, such as CPU=1.0 or Mem=0.25G",
                entry.key
            );
            return Some(entry.error(Code::BadValue, message));
        }
        if tracked.contains(name.to_ascii_lowercase().as_str()) {
            return None;
        }
        let message = format!(
            "slurmctld exits on `{shown}` in {} unless it tracks that TRES; a GRES or a licence must \
             be in AccountingStorageTRES, which needs slurmdbd",
            entry.key
        );
        // The database remembers every TRES that it was ever given.
        Some(match has_database {
            true => entry.warning(Code::TresUntracked, message),
            false => entry.error(Code::TresUntracked, message),
        })
    });
    faults.min_by_key(|diagnostic| diagnostic.severity)
}

/// Slurm reads a number, even one of no digits, and then looks only at a unit's first letter.
fn is_weight(text: &str) -> bool {
    let (number, unit) = split_float(text);
    let overflows = number.is_infinite() && text.contains(|c: char| c.is_ascii_digit());
    let is_unit = unit.chars().next().is_none_or(|letter| "KMGTPkmgtp".contains(letter));
    !text.is_empty() && !overflows && is_unit
}

fn bad_licenses(entry: &Entry, version: Version) -> Option<Diagnostic> {
    let has_alternatives =
        version.allows_alternative_licenses() && !entry.value().contains([',', ';']);
    let mut items = entry.value().split(|c| c == ',' || c == ';' || (c == '|' && has_alternatives));
    let starts_count = |c| c == ':' || (c == '=' && version.allows_equals_in_licenses());
    let item = items.find(|item| {
        let (name, count) = item.split_once(starts_count).unwrap_or((item, ""));
        let (count, rest) = split_integer(count);
        // The count is cut to 32 bits before its sign is tested.
        name.contains(char::is_whitespace) || !rest.is_empty() || (count as i32) < 0
    })?;
    let message = format!(
        "slurmctld exits on the licence `{}`: write a name and a whole number with no spaces, such as solver:4",
        one_line(item, 60)
    );
    Some(entry.error(Code::BadValue, message))
}
