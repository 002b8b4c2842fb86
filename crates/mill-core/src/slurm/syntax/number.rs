//! The forms in which Slurm reads numbers, booleans and times.

use std::time::Duration;

/// A number of at most `max`, in C's notation: `010` is 8 and `0x10` is 16.
/// Keys wider than 16 bits also take `k`, for 1024.
pub fn unsigned(text: &str, max: u64) -> Option<u64> {
    if is_unlimited(text) {
        return Some(max);
    }
    let (text, factor) = match text.strip_suffix(['k', 'K']) {
        Some(head) if max > u16::MAX.into() => (head, 1024),
        _ => (text, 1),
    };
    // C reads no digits at all as 0, so `Key=""` passes.
    if text.is_empty() {
        return Some(0);
    }
    let text = text.trim_start_matches([' ', '\t']);
    let text = text.strip_prefix('+').unwrap_or(text);
    let (digits, radix) = match text.strip_prefix("0x").or_else(|| text.strip_prefix("0X")) {
        Some(hex) => (hex, 16),
        None if text.starts_with('0') => (text, 8),
        None => (text, 10),
    };
    let number = u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?;
    number.checked_mul(factor).filter(|&number| number <= max)
}

pub fn is_unlimited(text: &str) -> bool {
    text.eq_ignore_ascii_case("UNLIMITED") || text.eq_ignore_ascii_case("INFINITE")
}

pub fn boolean(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "yes" | "up" | "true" | "1" => Some(true),
        "no" | "down" | "false" | "0" => Some(false),
        _ => None,
    }
}

/// A GRES count: decimal, with `k` or `kib` for 1024 and `kb` for 1000, up to `p`.
pub fn gres_count(text: &str) -> Option<u64> {
    let (digits, suffix) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    let number: u64 = if digits.is_empty() { 0 } else { digits.parse().ok()? };
    let suffix = suffix.to_ascii_lowercase();
    let Some((letter, rest)) = suffix.split_at_checked(1) else {
        return suffix.is_empty().then_some(number);
    };
    let base: u64 = match rest {
        "" | "ib" => 1024,
        "b" => 1000,
        _ => return None,
    };
    number.checked_mul(base.pow("kmgtp".find(letter)? as u32 + 1))
}

/// A time limit such as `90`, `1:30:00` or `2-12`. No limit is `Duration::MAX`.
pub fn time_limit(text: &str) -> Option<Duration> {
    if text == "-1" || is_unlimited(text) {
        return Some(Duration::MAX);
    }
    let number = |part: &str| part.parse::<u32>().ok().filter(|_| !part.starts_with('+'));
    let (days, clock) = match text.split_once('-') {
        Some((days, "")) => (Some(number(days)?), "0"),
        Some((days, clock)) => (Some(number(days)?), clock),
        None => (None, text),
    };
    let parts: Vec<u32> = clock.split(':').map(number).collect::<Option<_>>()?;
    let units: &[u64] = match (days, parts.len()) {
        (_, 4..) => return None,
        (None, 1 | 2) => &[60, 1],
        _ => &[3600, 60, 1],
    };
    let seconds: u64 = parts.iter().zip(units).map(|(&part, unit)| u64::from(part) * unit).sum();
    Some(Duration::from_secs(u64::from(days.unwrap_or(0)) * 86_400 + seconds))
}

/// The number at the start of `text`, or 0, as C's `strtod` reads it.
pub fn leading_float(text: &str) -> f64 {
    split_float(text).0
}

/// The same, and the text after it.
pub fn split_float(text: &str) -> (f64, &str) {
    if let Some(hex) = text.strip_prefix("0x").or_else(|| text.strip_prefix("0X")) {
        let (digits, rest) = hex.split_at(hex.bytes().take_while(u8::is_ascii_hexdigit).count());
        if let Ok(number) = u64::from_str_radix(digits, 16) {
            return (number as f64, rest);
        }
    }
    let number = text.trim_start();
    let mut splits =
        (1..=number.len().min(64)).rev().filter_map(|end| number.split_at_checked(end));
    splits.find_map(|(head, rest)| Some((head.parse().ok()?, rest))).unwrap_or((0.0, text))
}

/// The same for C's `strtol` in base 10, which saturates.
pub fn split_integer(text: &str) -> (i64, &str) {
    let number = text.trim_start();
    let unsigned = number.strip_prefix(['+', '-']).unwrap_or(number);
    let rest = unsigned.trim_start_matches(|c: char| c.is_ascii_digit());
    if rest.len() == unsigned.len() {
        return (0, text);
    }
    let limit = if number.starts_with('-') { i64::MIN } else { i64::MAX };
    (number[..number.len() - rest.len()].parse().unwrap_or(limit), rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_follow_c() {
        let wide = |text| unsigned(text, u64::MAX);
        assert_eq!(["010", "0x10", "16K", "+5", ""].map(wide), [8, 16, 16384, 5, 0].map(Some));
        for bad in
            ["08", "16G", "16000M", "-1", "1.5", "0x", "++1", "1,000", "99999999999999999999"]
        {
            assert_eq!(wide(bad), None, "{bad}");
        }
        assert_eq!(
            ["1k", "65536", "infinite"].map(|t| unsigned(t, 65535)),
            [None, None, Some(65535)]
        );
    }

    #[test]
    fn gres_counts_have_their_own_suffixes() {
        assert_eq!(
            ["010", "2k", "2KB", "1GiB"].map(gres_count),
            [10, 2048, 2000, 1 << 30].map(Some)
        );
        assert_eq!(["2080ti", "1é", "99999999p"].map(gres_count), [None; 3]);
    }

    #[test]
    fn a_bare_time_is_in_minutes() {
        let seconds = |text| time_limit(text).map(|limit| limit.as_secs());
        let limits = ["90", "1:30", "1:00:00", "1-2", "1-0:5"].map(seconds);
        assert_eq!(limits, [5400, 90, 3600, 93_600, 86_700].map(Some));
        assert_eq!(["2h", "1:2:3:4", "", "1:"].map(seconds), [None; 4]);
    }
}
