//! Reads a file and its Includes into records, going on after errors to report them all.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use super::complaint;
use super::keys::{self, Kind, Table};
use super::line::{self, Line, Source, is_space};
use super::pair::{Pair, pair_at};
use super::record::{Entry, Record};
use crate::diagnostic::{Code, Diagnostic, Finding};
use crate::slurm::{CONFIG_DIR, Files, Version};

/// Files that include each other twice over multiply without ever looping.
const MAX_INCLUDES: usize = 10_000;
const MAX_INCLUDED_BYTES: usize = 64 << 20;
const MAX_DEPTH: usize = 64;
/// Twice the nodes that slurmctld takes. With the next limit, it bounds what the records occupy.
const MAX_LINES: usize = 131_072;
/// Keys, values and the items of lists.
const MAX_WORDS: usize = 2 << 20;
/// Beyond this the file is something else, and more messages help nobody.
const MAX_ERRORS: usize = 50;

#[derive(Debug, Default)]
pub struct Parsed {
    pub records: Vec<Record>,
    pub problems: Vec<Diagnostic>,
    pub sources: Vec<Arc<Source>>,
    /// Whether some of the text went unread, so that what seems missing may not be.
    pub is_partial: bool,
}

pub fn read(source: Source, table: &'static Table, version: Version, files: Files) -> Parsed {
    let parsed = Parsed::default();
    let mut reader =
        Reader { table, version, files, parsed, open: vec![], bytes: 0, words: 0, errors: 0 };
    reader.file(source);
    reader.parsed
}

struct Reader<'a> {
    table: &'static Table,
    version: Version,
    files: Files<'a>,
    parsed: Parsed,
    /// The chain of Includes that leads here.
    open: Vec<PathBuf>,
    bytes: usize,
    words: usize,
    errors: usize,
}

impl Reader<'_> {
    fn file(&mut self, source: Source) {
        let source = Arc::new(source);
        self.parsed.sources.push(Arc::clone(&source));
        self.open.push(source.name.as_str().into());
        if let Some(finding) = complaint::bare_carriage_returns(&source.text) {
            self.complain(finding.at(&source.name, 1).into());
        }
        for line in line::lines(&source) {
            if self.errors >= MAX_ERRORS {
                self.parsed.is_partial = true;
                break;
            }
            let words = line.text.split(|c| is_space(c) || ",=[".contains(c));
            self.words += words.filter(|word| !word.is_empty()).count();
            if self.words > MAX_WORDS || self.parsed.records.len() >= MAX_LINES {
                let message = format!(
                    "the config passes {MAX_LINES} lines or {MAX_WORDS} words here, more than any \
                     cluster needs; the rest is not read"
                );
                let finding = Finding::error(Code::ConfigTooLarge, message);
                self.complain(finding.at(&source.name, line.number).into());
                (self.errors, self.parsed.is_partial) = (MAX_ERRORS, true);
                break;
            }
            match line.text.split_once(is_space) {
                Some((word, rest)) if word.eq_ignore_ascii_case("include") => {
                    let start = line.text.len() - rest.trim_start_matches(is_space).len();
                    self.include(&line, start);
                }
                _ => self.statement(Arc::new(line)),
            }
        }
        self.open.pop();
    }

    fn complain(&mut self, diagnostic: Diagnostic) {
        self.errors += usize::from(diagnostic.is_error());
        if self.parsed.problems.len() < MAX_ERRORS
            || (diagnostic.is_error() && self.errors <= MAX_ERRORS)
        {
            self.parsed.problems.push(diagnostic);
        }
    }

    fn statement(&mut self, line: Arc<Line>) {
        let mut start = 0;
        if line.text.starts_with('\u{feff}') {
            self.complain(complaint::stray_text(&line, 0));
            start = '\u{feff}'.len_utf8();
        }
        let Some(pair) = pair_at(&line.text, start) else {
            return self.expect_end(&line, start);
        };
        let mut end = pair.end;
        let Some((head, kind)) = self.entry(&line, pair, self.table) else { return };
        let (mut own, errors_before) = (Vec::new(), self.errors);
        if let Kind::Record(table) = kind {
            while let Some(pair) = pair_at(&line.text, end).filter(|_| self.errors < MAX_ERRORS) {
                end = pair.end;
                own.extend(self.entry(&line, pair, table).map(|(entry, _)| entry));
            }
            for entry in own.iter().chain([&head]).filter(|entry| entry.key != "Reason") {
                if let Some(finding) = complaint::swallowed_key(entry.value(), table) {
                    self.complain(entry.mark(finding));
                }
            }
        }
        if !head.key.is_empty() {
            self.expect_end(&line, end);
            own.shrink_to_fit();
            let is_garbled = self.errors > errors_before;
            self.parsed.records.push(Record { head, own, defaults: None, is_garbled });
        }
    }

    fn expect_end(&mut self, line: &Line, from: usize) {
        if !line.text[from..].chars().all(is_space) {
            self.complain(complaint::stray_text(line, from));
        }
    }

    fn entry(
        &mut self,
        line: &Arc<Line>,
        pair: Pair,
        table: &'static Table,
    ) -> Option<(Entry, Kind)> {
        let typed = &line.text[pair.key.clone()];
        let Some(key) = keys::find(table, typed).filter(|key| key.releases.contains(self.version))
        else {
            let finding = complaint::unknown_key(typed, table, self.table, self.version);
            let may_exist = !finding.is_error();
            self.complain(line.mark(pair.key.clone(), finding));
            return may_exist
                .then(|| (Entry { key: "", line: Arc::clone(line), pair }, Kind::Text));
        };
        let entry = Entry { key: key.name, line: Arc::clone(line), pair };
        if let Some(finding) = complaint::bad_value(key, entry.value()) {
            self.complain(entry.mark(finding));
            return None;
        }
        Some((entry, key.kind))
    }

    fn include(&mut self, line: &Line, start: usize) {
        let written = line.text[start..].split(is_space).next().unwrap_or_default();
        let end = start + written.len();
        match self.resolve(written).and_then(|path| self.fetch(&path)) {
            Ok(source) => {
                self.file(source);
                self.expect_end(line, end);
            }
            Err(finding) => {
                self.parsed.is_partial = true;
                self.complain(line.mark(start..end, finding));
            }
        }
    }

    fn resolve(&self, written: &str) -> Result<PathBuf, Finding> {
        if written.contains('*') {
            let message =
                format!("Slurm never expands a pattern such as {written}; name each file");
            return Err(Finding::error(Code::IncludeMissing, message));
        }
        let mut name = written.to_owned();
        if written.contains("%c") {
            let cluster =
                self.parsed.records.iter().rfind(|record| record.head.key == "ClusterName");
            let cluster = cluster.ok_or_else(|| {
                Finding::error(
                    Code::IncludeMissing,
                    "%c in an Include needs ClusterName set before it",
                )
            })?;
            name = written.replace("%c", &cluster.head.value().to_ascii_lowercase());
        }
        let including = self.open.last().and_then(|file| file.parent());
        let base = including
            .filter(|_| self.version.includes_relative_to_includer())
            .unwrap_or(Path::new(""));
        let path = base.join(name);
        let path = path.strip_prefix(CONFIG_DIR).unwrap_or(&path);
        Ok(path.components().filter(|part| *part != Component::CurDir).collect())
    }

    fn fetch(&mut self, path: &Path) -> Result<Source, Finding> {
        let name = path.display().to_string();
        let too_much = self.parsed.sources.len() > MAX_INCLUDES || self.bytes > MAX_INCLUDED_BYTES;
        if too_much || self.open.len() > MAX_DEPTH {
            self.errors = self.errors.max(MAX_ERRORS - 1);
            let message = format!("the Includes that lead to {name} loop, or multiply without end");
            return Err(Finding::error(Code::IncludeLoop, message));
        }
        if self.open.iter().any(|open| open == path) {
            let message =
                format!("Include loop: {name} is already being read, so Slurm would fail");
            return Err(Finding::error(Code::IncludeLoop, message));
        }
        let text = self.files.read(path).map_err(|error| {
            let code = if path.is_absolute() { Code::IncludeOutside } else { Code::IncludeMissing };
            Finding::error(code, format!("cannot read the included file {name}: {error}"))
        })?;
        self.bytes += text.len();
        Ok(Source { name, text })
    }
}
