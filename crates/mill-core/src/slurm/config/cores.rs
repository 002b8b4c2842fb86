//! Lists of core numbers, such as `0-3,8`.

use std::collections::BTreeSet;

/// The cores in `list`, unless one is `limit` or more. Slurm skips any other character.
pub fn parse(list: &str, limit: u64) -> Option<BTreeSet<u64>> {
    let limit = limit.min(u16::MAX.into());
    let number = |text: &str| {
        let digits = text.chars().filter_map(|c| c.to_digit(10));
        let sum =
            digits.fold(0u64, |sum, digit| sum.saturating_mul(10).saturating_add(digit.into()));
        (sum < limit).then_some(sum)
    };
    let mut cores = BTreeSet::new();
    for range in list.split(',').filter(|_| !list.is_empty()) {
        let (from, to) = range.rsplit_once('-').unwrap_or((range, range));
        cores.extend(number(from)?..=number(to)?);
    }
    Some(cores)
}

/// As Slurm prints it.
pub fn format(cores: &BTreeSet<u64>) -> String {
    let mut ranges: Vec<(u64, u64)> = Vec::new();
    for &core in cores {
        match ranges.last_mut() {
            Some((_, last)) if *last + 1 == core => *last = core,
            _ => ranges.push((core, core)),
        }
    }
    let text = |&(from, to): &(u64, u64)| match from == to {
        true => from.to_string(),
        false => format!("{from}-{to}"),
    };
    ranges.iter().map(text).collect::<Vec<_>>().join(",")
}
