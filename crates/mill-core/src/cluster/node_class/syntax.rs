//! The text of a class file: the part of YAML that gcloud's flags files use.
//!
//! A value is plain, quoted, a `|` block, or `key: value` lines under the flag. YAML's other forms
//! are refused by name. A few slips that can mean only one thing are let through, such as a tab
//! for an indent, or no space after the colon.

use std::collections::BTreeSet;
use std::iter::{Peekable, Zip};
use std::ops::RangeFrom;
use std::str::Lines;

use crate::text::one_line;

/// Twice what Compute Engine takes for all of a VM's metadata.
const MAX_VALUE_BYTES: usize = 1 << 20;

#[derive(Debug, PartialEq, Eq)]
pub struct Flag {
    /// Without its dashes.
    pub name: String,
    pub value: Value,
    pub line: usize,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Value {
    /// Empty for a switch such as `--preemptible:`.
    Text(String),
    Map(Vec<(String, String)>),
}

impl Value {
    pub fn repeated_key(&self) -> Option<&str> {
        let (Self::Map(pairs), mut seen) = (self, BTreeSet::new()) else { return None };
        pairs.iter().map(|(key, _)| key.as_str()).find(|key| !seen.insert(*key))
    }
}

#[derive(Debug, PartialEq, Eq)]
pub struct SyntaxError {
    pub line: usize,
    pub message: String,
}

/// The flags in `text`, whose lines end in LF or CRLF. It goes on at the next flag after an error.
pub fn flags(text: &str) -> impl Iterator<Item = Result<Flag, SyntaxError>> {
    let mut reader =
        Reader { lines: text.lines().zip(1..).peekable(), ends_in_newline: text.ends_with('\n') };
    std::iter::from_fn(move || {
        loop {
            let line = reader.peek()?;
            reader.lines.next();
            if matches!(without_comment(line.code), "---" | "...") {
                continue;
            }
            let flag = reader.flag(line);
            while flag.is_err() && reader.next_below(line).is_some() {}
            return Some(flag);
        }
    })
}

#[derive(Clone, Copy)]
struct Line<'a> {
    number: usize,
    indent: usize,
    /// What follows the indent.
    code: &'a str,
}

impl Line<'_> {
    fn error(&self, message: impl Into<String>) -> SyntaxError {
        SyntaxError { line: self.number, message: message.into() }
    }
}

struct Reader<'a> {
    lines: Peekable<Zip<Lines<'a>, RangeFrom<usize>>>,
    ends_in_newline: bool,
}

impl<'a> Reader<'a> {
    /// The next line that says something.
    fn peek(&mut self) -> Option<Line<'a>> {
        loop {
            let &(text, number) = self.lines.peek()?;
            let code = text.trim_start();
            if !without_comment(code).is_empty() {
                // gcloud also takes a list of flags, so that one can be repeated.
                let item = code
                    .strip_prefix("- ")
                    .map(str::trim_start)
                    .filter(|rest| rest.starts_with("--"));
                let code = item.unwrap_or(code);
                return Some(Line { number, indent: text.len() - code.len(), code });
            }
            self.lines.next();
        }
    }

    /// The next line, if it is indented under `parent` and is no flag.
    fn next_below(&mut self, parent: Line) -> Option<Line<'a>> {
        let is_flag =
            |line: &Line| key_and_rest(line.code).is_some_and(|(key, _)| key.starts_with("--"));
        let line = self.peek().filter(|line| line.indent > parent.indent && !is_flag(line))?;
        self.lines.next();
        Some(line)
    }

    fn flag(&mut self, line: Line) -> Result<Flag, SyntaxError> {
        let bare = || Some((without_comment(line.code), "")).filter(|(key, _)| is_word(key));
        let named = key_and_rest(line.code)
            .or_else(bare)
            .and_then(|(key, rest)| Some((key.strip_prefix("--")?, rest)));
        let (name, rest) = named
            .filter(|(name, _)| !name.is_empty())
            .ok_or_else(|| line.error(not_a_flag(line.code)))?;
        let value = self.value(line, rest).map_err(|error| SyntaxError {
            message: format!("--{}: {}", one_line(name, 60), error.message),
            ..error
        })?;
        Ok(Flag { name: name.into(), value, line: line.number })
    }

    fn value(&mut self, flag: Line, rest: &str) -> Result<Value, SyntaxError> {
        if !without_comment(rest).is_empty() {
            return self.scalar(flag, rest).map(Value::Text);
        }
        let (mut pairs, mut bytes) = (Vec::new(), 0);
        while let Some(line) = self.next_below(flag) {
            let Some((key, rest)) = key_and_rest(line.code) else {
                return Err(line.error(match line.code.starts_with("- ") {
                    true => "a YAML list is not read; write `key: value` lines, or repeat the flag",
                    false => "the lines under a flag are `key: value`; put any other value on the flag's line",
                }));
            };
            let value = self.scalar(line, rest)?;
            bytes += size_of::<(String, String)>() + key.len() + value.len();
            if bytes > MAX_VALUE_BYTES {
                return Err(line.error(too_long()));
            }
            pairs.push((key.to_owned(), value));
        }
        Ok(if pairs.is_empty() { Value::Text(String::new()) } else { Value::Map(pairs) })
    }

    /// The value that starts with `rest`, after the colon on `line`.
    fn scalar(&mut self, line: Line, rest: &str) -> Result<String, SyntaxError> {
        let text = match without_comment(rest).strip_prefix('|') {
            Some(header) => self.block(line, header),
            None => inline_scalar(rest),
        };
        let text = text.map_err(|message| line.error(message))?;
        if let Some(below) = self.next_below(line) {
            let message = "this line is indented under a value; write the value on one line, or as a `|` block";
            return Err(below.error(message));
        }
        if text.len() > MAX_VALUE_BYTES {
            return Err(line.error(too_long()));
        }
        if text.contains(char::REPLACEMENT_CHARACTER) {
            return Err(
                line.error("the value has a byte that is not UTF-8; save the file as UTF-8")
            );
        }
        Ok(text)
    }

    /// A literal block. `header` says what becomes of its last line ends.
    fn block(&mut self, parent: Line, header: &str) -> Result<String, String> {
        let spaces = |text: &str| text.len() - text.trim_start_matches(' ').len();
        let (mut text, mut indent) = (String::new(), None);
        while let Some((line, _)) = self.lines.next_if(|(line, _)| {
            spaces(line) == line.len() || spaces(line) >= indent.unwrap_or(parent.indent + 1)
        }) {
            if spaces(line) < line.len() {
                indent.get_or_insert(spaces(line));
            }
            text += indent.and_then(|indent| line.get(indent..)).unwrap_or_default();
            if self.ends_in_newline || self.lines.peek().is_some() {
                text.push('\n');
            }
        }
        let content = text.trim_end_matches('\n').len();
        match header {
            "" if content > 0 => text.truncate(content + 1),
            "" | "-" => text.truncate(content),
            "+" => {}
            _ => {
                return Err(
                    "a block starts with `|`, `|-` or `|+`, alone at the end of its line".into()
                );
            }
        }
        Ok(text)
    }
}

/// A value on one line, without its quotes or its comment.
fn inline_scalar(rest: &str) -> Result<String, String> {
    let text = rest.trim_start();
    let refusal = match text.chars().next() {
        Some(quote @ ('"' | '\'')) => return quoted(&text[1..], quote),
        Some('>') => "a folded `>` block is not read; use `|`, or one line",
        Some('{' | '[') => {
            "YAML's `{...}` and `[...]` are not read; write `key: value` lines, or quote the value"
        }
        Some('&' | '*' | '!') => {
            "YAML's anchors, aliases and tags are not read; quote the value if it is text"
        }
        Some('“' | '”' | '‘' | '’' | '„') => {
            "the value starts with a curly quote; use \" or '"
        }
        _ => {
            let plain = without_comment(rest);
            return Ok(
                if matches!(plain, "~" | "null" | "Null" | "NULL") { "" } else { plain }.into()
            );
        }
    };
    Err(refusal.into())
}

/// `text` follows the opening `quote`.
fn quoted(text: &str, quote: char) -> Result<String, String> {
    let (mut value, mut rest) = (String::new(), text.chars());
    loop {
        match rest.next() {
            None => {
                return Err(format!(
                    "the quote {quote} is not closed on its line; use a `|` block for several lines"
                ));
            }
            Some('\'') if quote == '\'' && rest.as_str().starts_with('\'') => {
                value.extend(rest.next())
            }
            Some('\\') if quote == '"' => value.push(escaped(&mut rest)?),
            Some(c) if c == quote => break,
            Some(c) => value.push(c),
        }
    }
    match without_comment(rest.as_str()) {
        "" => Ok(value),
        more => Err(format!(
            "`{}` follows the closing quote; quote the whole value",
            one_line(more, 40)
        )),
    }
}

/// What the escape after a backslash stands for.
fn escaped(rest: &mut std::str::Chars) -> Result<char, String> {
    const NAMED: [(char, char); 13] = [
        ('0', '\0'),
        ('a', '\x07'),
        ('b', '\x08'),
        ('t', '\t'),
        ('n', '\n'),
        ('v', '\x0b'),
        ('f', '\x0c'),
        ('r', '\r'),
        ('e', '\x1b'),
        ('N', '\u{85}'),
        ('_', '\u{a0}'),
        ('L', '\u{2028}'),
        ('P', '\u{2029}'),
    ];
    let letter = rest.next();
    let mut hex = |length| {
        let digits = (0..length).map(|_| rest.next()?.to_digit(16));
        digits.reduce(|high, low| Some(high? << 4 | low?)).flatten().and_then(char::from_u32)
    };
    let meaning = match letter {
        Some('"' | '\\' | '/' | ' ' | '\t') => letter,
        Some('x') => hex(2),
        Some('u') => hex(4),
        Some('U') => hex(8),
        _ => NAMED.iter().find(|(name, _)| Some(*name) == letter).map(|(_, meaning)| *meaning),
    };
    meaning.ok_or_else(|| {
        format!(
            "`\\{}` starts no escape of YAML; double the backslash, or use single quotes",
            String::from_iter(letter)
        )
    })
}

/// Splits `key: rest`. The key may be quoted.
fn key_and_rest(code: &str) -> Option<(&str, &str)> {
    let (key, rest) = code.split_once(':')?;
    let key = key.trim_end();
    let inside = |quote| key.strip_prefix(quote)?.strip_suffix(quote);
    Some((inside('"').or_else(|| inside('\'')).unwrap_or(key), rest))
        .filter(|(key, _)| is_word(key))
}

fn is_word(text: &str) -> bool {
    !text.is_empty()
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
}

/// A comment starts with a `#` that is first, or follows a blank.
fn without_comment(text: &str) -> &str {
    let mut marks = text.match_indices('#').map(|(at, _)| at);
    let comment = marks.find(|&at| at == 0 || text[..at].ends_with([' ', '\t']));
    text[..comment.unwrap_or(text.len())].trim()
}

fn not_a_flag(code: &str) -> String {
    // The value may be a secret.
    let key = code.split([':', '=', ' ']).next().unwrap_or_default();
    let problem =
        format!("the line that starts with `{}` is not `--flag: value`", one_line(key, 60));
    match key.chars().find(|c| !c.is_ascii()) {
        Some(char::REPLACEMENT_CHARACTER) => format!("{problem}; save the file as UTF-8"),
        Some(odd) => format!("{problem}: it has U+{:04X}, which is not ASCII", u32::from(odd)),
        None => problem,
    }
}

fn too_long() -> String {
    format!("the value is longer than {} MiB", MAX_VALUE_BYTES >> 20)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn value(text: &str) -> Value {
        let mut all: Vec<_> = flags(text).map(Result::unwrap).collect();
        assert_eq!(all.len(), 1, "{text}");
        all.remove(0).value
    }

    #[test]
    fn a_value_is_read_as_yaml_reads_it() {
        for (written, expected) in [
            ("a=b#c  # d", "a=b#c"),
            ("'it''s # here' # not here", "it's # here"),
            (r"'a\n'", r"a\n"),
            (r#""say \"hi\"\t\\\u00e9""#, "say \"hi\"\t\\é"),
            ("~", ""),
            ("# nothing", ""),
            (
                "| # script\n  #!/bin/sh\n\n    --x: 1 # y\n  ---\n\n# end\n",
                "#!/bin/sh\n\n  --x: 1 # y\n---\n",
            ),
            ("|-\n  a\n\n", "a"),
            ("|+\n  a\n\n", "a\n\n"),
            ("|\n  a", "a"),
        ] {
            assert_eq!(
                value(&format!("--flag: {written}")),
                Value::Text(expected.into()),
                "{written}"
            );
        }
    }

    #[test]
    fn nested_values_stay_whole() {
        let pairs =
            [("startup", "a,b=c"), ("script", "one\ntwo\n"), ("empty", ""), ("url", "http://x")];
        assert_eq!(
            value(
                "--metadata:\n  startup: a,b=c\n  script: |\n    one\n    two\n  empty:\n  'url': http://x\n"
            ),
            Value::Map(pairs.map(|(key, value)| (key.into(), value.into())).into())
        );
    }

    #[test]
    fn plain_slips_and_lists_of_flags_are_read() {
        let text = "---\n--a:1\r\n  --b : 2\n--c\n- --d:\n\t\t\te:3\n- --f: 4\n...\n";
        let found: Vec<_> = flags(text).flatten().map(|flag| (flag.name, flag.line)).collect();
        assert_eq!(
            found,
            [("a", 2), ("b", 3), ("c", 4), ("d", 5), ("f", 7)]
                .map(|(name, line)| (name.into(), line))
        );
    }

    #[test]
    fn other_forms_are_refused_by_name_and_the_next_flag_is_read() {
        for (text, line, cause) in [
            ("--a: >\n  b\n  c", 1, "folded"),
            ("--a: |2\n  b", 1, "`|-`"),
            ("--a: {b: c}", 1, "`{...}`"),
            ("--a: *b", 1, "aliases"),
            ("--a:\n  - b: c", 2, "list"),
            ("--a:\n  b=c", 2, "the flag's line"),
            ("--a: b=c,\n  d=e", 2, "one line"),
            ("--a: b\n  --c", 2, "one line"),
            ("--a: b\n  ---", 2, "one line"),
            ("--a:\n  b:\n    c: d", 3, "indented under"),
            ("--a: 'b\n  c'", 1, "not closed"),
            ("--a: \"b\",c", 1, "follows the closing quote"),
            (r#"--a: "C:\dir""#, 1, r"`\d`"),
            ("--a: “b”", 1, "curly"),
            ("--a: caf\u{fffd}", 1, "not UTF-8"),
            ("–a: b", 1, "U+2013"),
            ("--a=b", 1, "not `--flag: value`"),
        ] {
            let read: Vec<_> = flags(&format!("{text}\n--next: 1\n")).collect();
            let is_as_expected = matches!(&read[..], [Err(error), Ok(_)] if error.line == line && error.message.contains(cause));
            assert!(is_as_expected, "{text}: {read:?}");
        }
    }
}
