//! A file's text, and the findings about it.

use mill_core::diagnostic::{Code, Diagnostic, Excerpt, Finding};

/// Beyond this the file is something else, and more messages help nobody.
const MAX_FINDINGS: usize = 100;

/// Bytes of [`Source::text`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    pub start: usize,
    pub end: usize,
}

pub struct Source {
    name: String,
    text: String,
    line_starts: Vec<usize>,
    diagnostics: Vec<Diagnostic>,
    /// How many findings there were no room for.
    dropped: usize,
    errors: usize,
}

impl Source {
    pub fn new(name: &str, text: &str) -> Self {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        let after_newlines = text.match_indices('\n').map(|(at, _)| at + 1);
        let line_starts = [0].into_iter().chain(after_newlines).collect();
        Self {
            name: name.into(),
            text,
            line_starts,
            diagnostics: Vec::new(),
            dropped: 0,
            errors: 0,
        }
    }

    /// With no byte-order mark, and LF for every line end.
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn line_of(&self, span: Span) -> usize {
        self.line_starts.partition_point(|&start| start <= span.start)
    }

    pub fn error_count(&self) -> usize {
        self.errors
    }

    /// Whether one more error would only be counted.
    pub fn is_full(&self) -> bool {
        self.diagnostics.len() >= MAX_FINDINGS && self.errors > 0
    }

    pub fn error(&mut self, span: Span, code: Code, message: impl Into<String>) {
        self.mark(span, Finding::error(code, message));
    }

    pub fn mark(&mut self, span: Span, finding: Finding) {
        if self.has_room_for(&finding) {
            let diagnostic = self.excerpt(span, finding);
            self.diagnostics.push(diagnostic);
        }
    }

    /// For a finding that has its place already.
    pub fn add(&mut self, diagnostic: Diagnostic) {
        if self.has_room_for(&diagnostic) {
            self.diagnostics.push(diagnostic);
        }
    }

    /// Counts the finding. Warnings can't crowd out the first error.
    fn has_room_for(&mut self, finding: &Finding) -> bool {
        let has_room =
            self.diagnostics.len() < MAX_FINDINGS || (finding.is_error() && !self.is_full());
        self.errors += usize::from(finding.is_error());
        self.dropped += usize::from(!has_room);
        has_room
    }

    fn excerpt(&self, span: Span, finding: Finding) -> Diagnostic {
        // What is missing at the end of the file is marked after its last word.
        let start = self.text.floor_char_boundary(span.start.min(self.text.trim_end().len()));
        let line = self.line_of(Span { start, end: start });
        let offset = self.line_starts[line - 1];
        let text = self.text[offset..].lines().next().unwrap_or_default();
        let end = text.floor_char_boundary(span.end.max(start) - offset);
        let excerpt = Excerpt { text: without_secrets(text), mark: (start - offset).min(end)..end };
        Diagnostic { finding: finding.at(&self.name, line), excerpt: Some(Box::new(excerpt)) }
    }

    /// Errors first, then in the order of the file.
    pub fn into_diagnostics(self) -> Vec<Diagnostic> {
        let Self { name, mut diagnostics, dropped, .. } = self;
        diagnostics.sort_by_cached_key(|found| {
            let column = found.excerpt.as_ref().map(|excerpt| excerpt.mark.start);
            let is_elsewhere = found.file.as_ref() != Some(&name);
            (found.severity, is_elsewhere, found.file.clone(), found.line, column)
        });
        // A value with an anchor is read once for each alias.
        diagnostics.dedup_by(|a, b| a.finding == b.finding);
        if dropped > 0 {
            let message = format!("{dropped} more findings are not shown");
            diagnostics.push(Finding::note(Code::MoreFindings, message).into());
        }
        diagnostics
    }
}

/// Blots out what follows a key such as `AccountingStoragePass` or `munge-secret`. The length stays.
fn without_secrets(line: &str) -> String {
    let lower = line.to_ascii_lowercase();
    let ends =
        ["pass:", "secret:"].into_iter().filter_map(|key| Some(lower.find(key)? + key.len()));
    let (shown, hidden) = line.split_at(ends.min().unwrap_or(line.len()));
    shown.chars().chain(hidden.bytes().map(|byte| if byte == b' ' { ' ' } else { '*' })).collect()
}
