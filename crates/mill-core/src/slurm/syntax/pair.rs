//! Splits a logical line into `Key=value` pairs.

use std::ops::Range;

use super::line::is_space;

/// Byte ranges of the line.
#[derive(Clone, Debug)]
pub struct Pair {
    pub key: Range<usize>,
    /// Without its quotes.
    pub value: Range<usize>,
    pub end: usize,
}

/// The pair that starts at `from`, after any white space.
pub fn pair_at(line: &str, from: usize) -> Option<Pair> {
    let offset = |rest: &str| line.len() - rest.len();
    let at_key = line.get(from..)?.trim_start_matches(is_space);
    let after_key =
        at_key.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_' || c == '.');
    let key = offset(at_key)..offset(after_key);

    let operator = after_key.trim_start_matches(is_space);
    let equals = operator.strip_prefix(['+', '-', '*', '/']).unwrap_or(operator);
    let at_value = equals.strip_prefix('=')?.trim_start_matches(is_space);
    if key.is_empty() || at_value.is_empty() {
        return None;
    }

    let start = offset(at_value);
    if let Some((quoted, rest)) = at_value.strip_prefix('"').and_then(|text| text.split_once('"'))
        && rest.chars().next().is_none_or(is_space)
    {
        return Some(Pair { key, value: start + 1..start + 1 + quoted.len(), end: offset(rest) });
    }
    let end = at_value.find(is_space).map_or(line.len(), |length| start + length);
    Some(Pair { key, value: start..end, end })
}

/// The keys and values of `line`, up to the first text that is no pair.
pub fn pairs(line: &str) -> impl Iterator<Item = (&str, &str)> {
    std::iter::successors(pair_at(line, 0), |last| pair_at(line, last.end))
        .map(|pair| (&line[pair.key], &line[pair.value]))
}
