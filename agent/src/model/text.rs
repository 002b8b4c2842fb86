//! Makes outside text safe to show.

/// `text` with control characters spelled out, so that it can't drive a terminal.
/// Line ends and tabs stay.
pub fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        let reorders_text = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if reorders_text || (c.is_control() && c != '\n' && c != '\t') {
            safe.extend(c.escape_default());
        } else {
            safe.push(c);
        }
    }
    safe
}

/// `text` as one printable line of at most `max_bytes`.
pub fn one_line(text: &str, max_bytes: usize) -> String {
    let mut line = printable(&text.split_whitespace().collect::<Vec<_>>().join(" "));
    if line.len() > max_bytes {
        let room = max_bytes.saturating_sub(3);
        line.truncate((0..=room).rev().find(|&end| line.is_char_boundary(end)).unwrap_or(0));
        line.push_str("...");
    }
    line
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_sequences_are_spelled_out() {
        assert_eq!(printable("a\x1b[2J\rb\n"), "a\\u{1b}[2J\\rb\n");
    }

    #[test]
    fn a_long_line_is_cut_between_characters() {
        assert_eq!(one_line("a\n ééééé", 8), "a é...");
        assert_eq!(one_line("short", 8), "short");
    }
}
