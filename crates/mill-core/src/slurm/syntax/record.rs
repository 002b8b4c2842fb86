//! Parsed lines: a key with its value, and for record lines the keys that follow.

use std::ptr;
use std::sync::Arc;

use super::line::Line;
use super::number;
use super::pair::Pair;
use crate::diagnostic::{Code, Diagnostic, Finding, Severity};

/// One `Key=value`, which remembers where it was written.
#[derive(Clone, Debug)]
pub struct Entry {
    /// In the manual's spelling. Empty for a key that only an unknown Slurm may have.
    pub key: &'static str,
    pub(super) line: Arc<Line>,
    pub(super) pair: Pair,
}

impl Entry {
    pub fn value(&self) -> &str {
        &self.line.text[self.pair.value.clone()]
    }

    /// Key and value as the user spelled them.
    pub fn text(&self) -> &str {
        &self.line.text[self.pair.key.start..self.pair.end]
    }

    /// The same, fit to be written back to a file.
    pub fn escaped(&self) -> String {
        self.text().replace('\\', r"\\").replace('#', r"\#")
    }

    pub fn file(&self) -> &str {
        &self.line.source.name
    }

    /// `file:line`
    pub fn place(&self) -> String {
        format!("{}:{}", self.line.source.name, self.line.number)
    }

    pub fn shares_line(&self, finding: &Finding) -> bool {
        let numbers = self.line.number..self.line.number + self.line.as_written().lines().count();
        finding.file.as_ref() == Some(&self.line.source.name)
            && finding.line.is_some_and(|n| numbers.contains(&n))
    }

    pub fn mark(&self, finding: Finding) -> Diagnostic {
        self.line.mark(self.pair.key.start..self.pair.end, finding)
    }

    /// A finding that only holds this entry's place, for a message that comes later.
    pub fn location(&self) -> Diagnostic {
        self.mark(Finding::new(Severity::Note, Code::Unknown(String::new()), ""))
    }

    pub fn error(&self, code: Code, message: impl Into<String>) -> Diagnostic {
        self.mark(Finding::error(code, message))
    }

    pub fn warning(&self, code: Code, message: impl Into<String>) -> Diagnostic {
        self.mark(Finding::warning(code, message))
    }

    pub fn note(&self, code: Code, message: impl Into<String>) -> Diagnostic {
        self.mark(Finding::note(code, message))
    }
}

#[derive(Clone, Debug)]
pub struct Record {
    /// The line's first pair, such as `NodeName=n[1-4]`.
    pub head: Entry,
    /// The pairs after it that Slurm can read.
    pub own: Vec<Entry>,
    /// What the `DEFAULT` lines before it have set.
    pub defaults: Option<Arc<[Entry]>>,
    /// Whether Slurm can't read some of the line, or of its defaults.
    pub is_garbled: bool,
}

impl Record {
    /// The last `key` on the line, else the default. Any case will do.
    pub fn entry(&self, key: &str) -> Option<&Entry> {
        last(&self.own, key).or_else(|| self.inherited(key))
    }

    pub fn inherited(&self, key: &str) -> Option<&Entry> {
        last(self.defaults.as_deref()?, key)
    }

    pub fn value(&self, key: &str) -> Option<&str> {
        self.entry(key).map(Entry::value)
    }

    pub fn number(&self, key: &str, max: impl Into<u64>) -> Option<u64> {
        number::unsigned(self.value(key)?, max.into())
    }

    /// The last `key` on the line itself, for the few keys that a `DEFAULT` line can't set.
    pub fn own_entry(&self, key: &str) -> Option<&Entry> {
        last(&self.own, key)
    }

    /// Where to point about `keys`: the first that the line sets, else a default, else the head.
    pub fn entry_to_mark(&self, keys: &[&str]) -> &Entry {
        let own = keys.iter().find_map(|key| last(&self.own, key));
        own.or_else(|| keys.iter().find_map(|key| self.inherited(key))).unwrap_or(&self.head)
    }

    pub fn is_default(&self) -> bool {
        self.head.value().eq_ignore_ascii_case("DEFAULT")
    }

    /// The defaults that hold after this `DEFAULT` line.
    pub fn accumulated(&self) -> Arc<[Entry]> {
        let earlier = self.defaults.as_deref().unwrap_or_default().iter();
        let kept = earlier.filter(|entry| last(&self.own, entry.key).is_none());
        let is_last =
            |entry: &&Entry| last(&self.own, entry.key).is_some_and(|e| ptr::eq(e, *entry));
        kept.chain(self.own.iter().filter(is_last)).cloned().collect()
    }
}

fn last<'a>(entries: &'a [Entry], key: &str) -> Option<&'a Entry> {
    entries.iter().rfind(|entry| entry.key.eq_ignore_ascii_case(key))
}
