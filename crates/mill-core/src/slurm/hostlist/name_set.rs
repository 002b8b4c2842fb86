//! All node names of a config as runs of numbers, to find repeats and gaps without expanding.

use std::collections::HashMap;

use crate::slurm::hostlist::{Hostlist, Pattern, decimal_width};

/// Outer brackets are expanded. This many extra runs take a few milliseconds.
const EXPANSION_BUDGET: u64 = 100_000;
/// The most digits that are sure to fit a `u64`.
const MAX_DIGITS: usize = 19;

/// Names that differ only in their last number, which has the same count of digits in all.
#[derive(PartialEq, Eq, Hash)]
struct Family {
    head: String,
    digits: usize,
    tail: String,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Run {
    low: u64,
    high: u64,
    /// Which list it came from.
    owner: usize,
}

/// The lists multiply out to more names than can be compared quickly.
pub struct TooMany;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Repeat {
    /// The index of the list that repeats the name.
    pub second: usize,
    pub first: usize,
    pub name: String,
}

pub struct NameSet {
    /// Sorted, and merged where they touch.
    families: HashMap<Family, Vec<Run>>,
    repeats: Vec<Repeat>,
    budget: u64,
}

impl NameSet {
    pub fn new<'a>(lists: impl Iterator<Item = &'a Hostlist>) -> Result<Self, TooMany> {
        let (mut families, mut budget) = (HashMap::<_, Vec<Run>>::new(), EXPANSION_BUDGET);
        for (owner, list) in lists.enumerate() {
            split(list, &mut budget, |family, low, high| {
                families.entry(family).or_default().push(Run { low, high, owner });
            })?;
        }
        let mut repeats = Vec::new();
        for (family, runs) in &mut families {
            runs.sort_unstable();
            runs.dedup_by(|next, merged| {
                if next.low <= merged.high {
                    let (first, second) =
                        (merged.owner.min(next.owner), merged.owner.max(next.owner));
                    repeats.push(Repeat { second, first, name: family.name(next.low) });
                }
                let touches = next.low <= merged.high + 1;
                if touches && next.high > merged.high {
                    (merged.high, merged.owner) = (next.high, next.owner);
                }
                touches
            });
        }
        repeats.sort_unstable();
        repeats.dedup_by_key(|repeat| repeat.second);
        Ok(Self { families, repeats, budget: EXPANSION_BUDGET })
    }

    /// At most one for each list.
    pub fn repeats(&self) -> &[Repeat] {
        &self.repeats
    }

    /// A name of `list` that isn't in the set.
    pub fn first_missing(&mut self, list: &Hostlist) -> Result<Option<String>, TooMany> {
        let mut first_missing = None;
        split(list, &mut self.budget, |family, low, high| {
            let runs = self.families.get(&family).map(Vec::as_slice).unwrap_or_default();
            let gap = match runs.get(runs.partition_point(|run| run.high < low)) {
                Some(run) if run.low <= low => run.high + 1,
                _ => low,
            };
            if gap <= high {
                first_missing.get_or_insert_with(|| family.name(gap));
            }
        })?;
        Ok(first_missing)
    }
}

impl Family {
    fn name(&self, number: u64) -> String {
        match self.digits {
            0 => format!("{}{}", self.head, self.tail),
            digits => format!("{}{number:0digits$}{}", self.head, self.tail),
        }
    }

    /// The family of one name, and its number in it.
    fn of(name: &str) -> (Self, u64) {
        let tail_start = name.trim_end_matches(|c: char| !c.is_ascii_digit()).len();
        let (numbered, tail) = name.split_at(tail_start);
        let digits = numbered.bytes().rev().take(MAX_DIGITS).take_while(u8::is_ascii_digit).count();
        let (head, number) = numbered.split_at(numbered.len() - digits);
        (Self { head: head.into(), digits, tail: tail.into() }, number.parse().unwrap_or(0))
    }
}

fn split(
    list: &Hostlist,
    budget: &mut u64,
    mut emit: impl FnMut(Family, u64, u64),
) -> Result<(), TooMany> {
    for pattern in list.patterns() {
        let stretches = stretches(pattern);
        let step = stretches.iter().map(|(_, length)| length).sum::<u64>();
        let outer = pattern.len() / step;
        let extra = (outer - 1).saturating_mul(stretches.len() as u64);
        *budget = budget.checked_sub(extra).ok_or(TooMany)?;
        for base in (0..outer).map(|round| round * step) {
            for &(offset, length) in &stretches {
                let (family, low) = Family::of(&pattern.nth(base + offset));
                emit(family, low, low + (length - 1));
            }
        }
    }
    Ok(())
}

/// Cuts the last bracket into stretches that stay within one family, as offsets and lengths.
fn stretches(pattern: &Pattern) -> Vec<(u64, u64)> {
    let holds_last_number = !pattern.tail.bytes().any(|byte| byte.is_ascii_digit());
    let bracket = pattern.brackets.last().filter(|bracket| {
        holds_last_number && bracket.ranges.iter().all(|r| decimal_width(r.high) < MAX_DIGITS)
    });
    let Some(bracket) = bracket else { return vec![(0, 1)] };
    let (mut stretches, mut offset) = (Vec::new(), 0);
    for range in &bracket.ranges {
        let mut low = range.low;
        while low <= range.high {
            let high = range.high.min(10u64.pow(decimal_width(low) as u32) - 1);
            stretches.push((offset, high - low + 1));
            offset += high - low + 1;
            low = high + 1;
        }
    }
    stretches
}
