//! Slurm's host lists, such as `rack[1-2]n[01-16],login`, kept unexpanded.

pub(super) mod name_set;

use std::fmt::Write;

use crate::slurm::Version;

/// Slurm's limit on one range, and on each bracket but the last.
const MAX_RANGE: u64 = 65_536;
/// No host name is long enough for more, and matching recurses once a bracket.
const MAX_BRACKETS: usize = 32;

#[derive(Clone, Debug, Default)]
pub struct Hostlist {
    patterns: Box<[Pattern]>,
}

/// One item of the list: brackets, each with the text before it, then the text after the last.
#[derive(Clone, Debug)]
pub(super) struct Pattern {
    pub brackets: Box<[Bracket]>,
    pub tail: String,
}

#[derive(Clone, Debug)]
pub(super) struct Bracket {
    pub prefix: String,
    pub ranges: Box<[Range]>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Range {
    pub low: u64,
    pub high: u64,
    /// Numbers are padded with zeros to the width of the low bound as written.
    pub width: usize,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadHostlist {
    #[error("a bracket takes numbers and rising ranges, such as [1,4-7]")]
    Range,
    #[error("a range is too large: Slurm allows at most {MAX_RANGE} names in one")]
    TooLarge,
    #[error("a [ is never closed")]
    Unclosed,
    #[error("text after the last ] needs Slurm 23.11 or later")]
    TextAfterBracket,
    #[error("a name has more than {MAX_BRACKETS} brackets")]
    TooManyBrackets,
}

impl Hostlist {
    pub fn parse(text: &str, version: Version) -> Result<Self, BadHostlist> {
        let patterns = items(text).map(|item| Pattern::parse(item, version));
        Ok(Self { patterns: patterns.collect::<Result<_, _>>()? })
    }

    /// How many names it stands for, repeats included. Saturates.
    pub fn len(&self) -> u64 {
        self.patterns.iter().map(Pattern::len).fold(0, u64::saturating_add)
    }

    pub fn is_empty(&self) -> bool {
        self.patterns.is_empty()
    }

    pub fn contains(&self, name: &str) -> bool {
        self.position(name).is_some()
    }

    /// Where `name` comes in Slurm's order.
    pub fn position(&self, name: &str) -> Option<u64> {
        let mut before = 0u64;
        for pattern in &self.patterns {
            if let Some(position) = pattern.position(name) {
                return Some(before.saturating_add(position));
            }
            before = before.saturating_add(pattern.len());
        }
        None
    }

    pub fn nth(&self, mut position: u64) -> Option<String> {
        for pattern in &self.patterns {
            match position.checked_sub(pattern.len()) {
                Some(further) => position = further,
                None => return Some(pattern.nth(position)),
            }
        }
        None
    }

    /// Every name, made on demand. There may be billions: bound it by [`Self::len`] or `take`.
    pub fn names(&self) -> impl Iterator<Item = String> {
        self.patterns.iter().flat_map(|pattern| (0..pattern.len()).map(|at| pattern.nth(at)))
    }

    /// The first name of each item.
    pub fn samples(&self) -> impl Iterator<Item = String> {
        self.patterns.iter().map(|pattern| pattern.nth(0))
    }

    pub(super) fn patterns(&self) -> &[Pattern] {
        &self.patterns
    }
}

/// `names` as a list for a message, with consecutive numbers folded: `n[3-4],login`.
pub(crate) fn fold<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    const MAX_ITEMS: usize = 6;
    // The text before the number, then the first and the last number as written.
    let mut runs: Vec<(&str, &str, &str)> = Vec::new();
    let successor = |digits: &str| {
        Some(format!("{:01$}", digits.parse::<u64>().ok()?.checked_add(1)?, digits.len()))
    };
    for name in names {
        let (stem, digits) =
            name.split_at(name.trim_end_matches(|c: char| c.is_ascii_digit()).len());
        match runs.last_mut() {
            Some(run) if run.0 == stem && successor(run.2).as_deref() == Some(digits) => {
                run.2 = digits
            }
            _ => runs.push((stem, digits, digits)),
        }
    }
    let items = runs.iter().take(MAX_ITEMS).map(|(stem, first, last)| match first == last {
        true => format!("{stem}{first}"),
        false => format!("{stem}[{first}-{last}]"),
    });
    items.collect::<Vec<_>>().join(",") + if runs.len() > MAX_ITEMS { " and more" } else { "" }
}

/// Splits at commas and white space outside brackets.
fn items(text: &str) -> impl Iterator<Item = &str> {
    let last_close = text.rfind(']').unwrap_or(0);
    let (mut offset, mut inside) = (0, false);
    let separates = move |c: char| {
        inside = (inside || (c == '[' && offset < last_close)) && c != ']';
        offset += c.len_utf8();
        !inside && matches!(c, ',' | ' ' | '\t' | '\n')
    };
    text.split(separates).filter(|item| !item.is_empty())
}

impl Pattern {
    fn parse(item: &str, version: Version) -> Result<Self, BadHostlist> {
        let (mut brackets, mut rest) = (Vec::new(), item);
        while let Some((prefix, opened)) = rest.split_once('[') {
            let Some((inside, after)) = opened.split_once(']') else {
                // Older releases make up a name instead of refusing.
                let made_up = Self { brackets: Box::default(), tail: format!("{prefix}]") };
                return if version.refuses_unclosed_bracket() {
                    Err(BadHostlist::Unclosed)
                } else {
                    Ok(made_up)
                };
            };
            let ranges = inside.split(',').map(Range::parse).collect::<Result<_, _>>()?;
            brackets.push(Bracket { prefix: prefix.into(), ranges });
            rest = after;
        }
        if brackets.len() > MAX_BRACKETS {
            Err(BadHostlist::TooManyBrackets)
        } else if brackets.iter().rev().skip(1).any(|bracket| bracket.len() > MAX_RANGE) {
            Err(BadHostlist::TooLarge)
        } else if !version.allows_text_after_bracket() && !brackets.is_empty() && !rest.is_empty() {
            Err(BadHostlist::TextAfterBracket)
        } else {
            Ok(Self { brackets: brackets.into(), tail: rest.into() })
        }
    }

    pub fn len(&self) -> u64 {
        self.brackets.iter().map(Bracket::len).fold(1, u64::saturating_mul)
    }

    /// Brackets from the one that varies fastest: the last, then the rest from the left.
    fn by_speed(&self) -> impl Iterator<Item = (usize, &Bracket)> {
        let mut all = self.brackets.iter().enumerate();
        all.next_back().into_iter().chain(all)
    }

    pub fn nth(&self, mut position: u64) -> String {
        let mut picks = [0; MAX_BRACKETS];
        for (index, bracket) in self.by_speed() {
            picks[index] = position % bracket.len();
            position /= bracket.len();
        }
        let mut name = String::new();
        for (bracket, pick) in self.brackets.iter().zip(picks) {
            bracket.write(pick, &mut name);
        }
        name + &self.tail
    }

    fn position(&self, name: &str) -> Option<u64> {
        let mut picks = Vec::new();
        let rest = name.strip_suffix(&self.tail)?;
        match_brackets(&self.brackets, rest, &mut picks, &mut Vec::new()).then_some(())?;
        let (mut position, mut stride) = (0u64, 1u64);
        for (index, bracket) in self.by_speed() {
            position = position.saturating_add(picks.get(index)?.saturating_mul(stride));
            stride = stride.saturating_mul(bracket.len());
        }
        Some(position)
    }
}

/// Adjacent brackets can share digits in many ways; `dead_ends` keeps that search polynomial.
fn match_brackets(
    brackets: &[Bracket],
    text: &str,
    picks: &mut Vec<u64>,
    dead_ends: &mut Vec<(usize, usize)>,
) -> bool {
    let Some((bracket, later)) = brackets.split_first() else { return text.is_empty() };
    let Some(number) = text.strip_prefix(&bracket.prefix) else { return false };
    let state = (brackets.len(), text.len());
    if dead_ends.contains(&state) {
        return false;
    }
    for length in 1..=number.bytes().take_while(u8::is_ascii_digit).count() {
        let (digits, rest) = number.split_at(length);
        if let Some(pick) = bracket.position(digits) {
            picks.push(pick);
            if match_brackets(later, rest, picks, dead_ends) {
                return true;
            }
            picks.pop();
        }
    }
    dead_ends.push(state);
    false
}

impl Bracket {
    pub fn len(&self) -> u64 {
        self.ranges.iter().map(|range| range.len()).sum()
    }

    fn position(&self, digits: &str) -> Option<u64> {
        let number: u64 = digits.parse().ok()?;
        let mut before = 0;
        for range in &self.ranges {
            let fits = (range.low..=range.high).contains(&number);
            if fits && digits.len() == range.width.max(decimal_width(number)) {
                return Some(before + (number - range.low));
            }
            before += range.len();
        }
        None
    }

    fn write(&self, mut position: u64, name: &mut String) {
        name.push_str(&self.prefix);
        for range in &self.ranges {
            if position < range.len() {
                // Writing to a string can't fail.
                let _ = write!(name, "{:01$}", range.low + position, range.width);
                return;
            }
            position -= range.len();
        }
    }
}

impl Range {
    fn parse(text: &str) -> Result<Self, BadHostlist> {
        let (from, to) = match text.split_once('-') {
            Some((from, "")) => (from, from),
            Some(bounds) => bounds,
            None => (text, text),
        };
        let number = |bound: &str| match bound.trim_start().parse::<u64>() {
            Ok(number) if bound.len() < 256 => Ok(number),
            Err(error) if *error.kind() == std::num::IntErrorKind::PosOverflow => {
                Err(BadHostlist::TooLarge)
            }
            _ => Err(BadHostlist::Range),
        };
        let (low, high) = (number(from)?, number(to)?);
        match high.checked_sub(low) {
            None => Err(BadHostlist::Range),
            Some(MAX_RANGE..) => Err(BadHostlist::TooLarge),
            Some(_) => Ok(Self { low, high, width: from.len() }),
        }
    }

    fn len(self) -> u64 {
        self.high - self.low + 1
    }
}

pub(super) fn decimal_width(number: u64) -> usize {
    number.checked_ilog10().map_or(1, |log| log as usize + 1)
}
