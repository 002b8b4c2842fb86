//! Logical lines: comments cut, continuations joined, backslashes dropped, in that order.

use std::ops::Range;
use std::sync::Arc;

use crate::diagnostic::Finding;
use crate::diagnostic::{Diagnostic, Excerpt};

#[derive(Debug)]
pub struct Source {
    /// As findings name it: relative to slurm.conf's folder if it is in there.
    pub name: String,
    pub text: String,
}

#[derive(Debug)]
pub struct Line {
    pub source: Arc<Source>,
    /// Of the first physical line.
    pub number: usize,
    pub text: String,
    physical: Range<usize>,
}

/// C's `isspace`, which unlike Rust's includes the vertical tab.
pub fn is_space(c: char) -> bool {
    matches!(c, ' ' | '\t'..='\r')
}

/// The logical lines of `source` that aren't blank.
pub fn lines(source: &Arc<Source>) -> impl Iterator<Item = Line> {
    let mut physical = source.text.split_inclusive('\n').zip(1..);
    let mut offset = 0;
    std::iter::from_fn(move || {
        let (mut text, start, mut first) = (String::new(), offset, None);
        for (raw, number) in physical.by_ref() {
            offset += raw.len();
            first.get_or_insert(number);
            let code = without_comment(raw).trim_end_matches(is_space);
            match code.strip_suffix('\\') {
                Some(head) if trailing_backslashes(head).is_multiple_of(2) => text.push_str(head),
                _ => {
                    text.push_str(code);
                    break;
                }
            }
        }
        let (number, text) = (first?, unescaped(text));
        Some(Line { source: Arc::clone(source), number, text, physical: start..offset })
    })
    .filter(|line| !line.text.chars().all(is_space))
}

fn trailing_backslashes(text: &str) -> usize {
    text.bytes().rev().take_while(|&byte| byte == b'\\').count()
}

fn without_comment(raw: &str) -> &str {
    // A NUL ends a C string, and with it the line.
    let raw = raw.split('\0').next().unwrap_or(raw);
    let mut before_hashes = raw.match_indices('#').map(|(at, _)| &raw[..at]);
    before_hashes.find(|before| trailing_backslashes(before).is_multiple_of(2)).unwrap_or(raw)
}

fn unescaped(text: String) -> String {
    if !text.contains('\\') {
        return text;
    }
    let mut chars = text.chars();
    std::iter::from_fn(|| chars.next().and_then(|c| if c == '\\' { chars.next() } else { Some(c) }))
        .collect()
}

/// The part of a long line around the start of `mark`, so that many findings on it stay small.
fn window(text: &str, mark: Range<usize>) -> Excerpt {
    const REACH: usize = 500;
    let from = text.floor_char_boundary(mark.start.saturating_sub(REACH));
    let to = text.floor_char_boundary(mark.start + REACH);
    Excerpt { text: text[from..to].into(), mark: mark.start - from..mark.end.min(to) - from }
}

impl Line {
    pub fn as_written(&self) -> &str {
        self.source.text.get(self.physical.clone()).unwrap_or_default()
    }

    /// Whether it may hold a password, such as `AccountingStoragePass`, and so must not be quoted.
    pub fn is_secret(&self) -> bool {
        let key = self.text.trim_start().split(['=', ' ', '\t']).next().unwrap_or_default();
        key.to_ascii_lowercase().contains("pass")
    }

    /// Pins `finding` to the physical line that holds `span` of the logical one.
    pub fn mark(&self, span: Range<usize>, finding: Finding) -> Diagnostic {
        let (written, wanted) =
            (self.as_written(), self.text.get(span.clone()).unwrap_or_default());
        // Joining and unescaping only ever move text to the left.
        let found = written.get(span.start..).and_then(|rest| rest.find(wanted));
        let at = found.map_or(0, |distance| span.start + distance);
        let before = &written[..at];
        let line_start = before.rfind('\n').map_or(0, |newline| newline + 1);
        let text = written[line_start..].lines().next().unwrap_or_default();
        let end = found.map_or(text.len(), |_| (at - line_start + wanted.len()).min(text.len()));
        let excerpt = window(text, (at - line_start).min(end)..end);
        Diagnostic {
            finding: finding.at(&self.source.name, self.number + before.matches('\n').count()),
            excerpt: (!self.is_secret()).then(|| Box::new(excerpt)),
        }
    }
}
