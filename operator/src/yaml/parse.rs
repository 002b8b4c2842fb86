//! Builds the tree from the parser's events, within limits.

use std::collections::{HashMap, HashSet};

use granit_parser::{Event, Marker, Parser, ScalarStyle, ScanError, StrInput, Tag};
use mill_core::diagnostic::Code;
use mill_core::text::one_line;

use super::{Entry, Node, Source, Span, Value};

const MAX_DEPTH: usize = 16;
/// The most that the tree may hold once aliases are expanded, in bytes.
const MAX_SIZE: usize = 16 << 20;
const NO_BREAK_SPACE: char = '\u{a0}';
const MERGE_KEY: &str = "<<";

/// `None` if the text is no YAML. A repeated key is reported and passed over.
pub fn parse(source: &mut Source) -> Option<Node> {
    let text = source.text().to_owned();
    let mut builder = Builder {
        text: &text,
        events: Parser::new_from_str(&text),
        anchors: HashMap::new(),
        size: 0,
        source,
    };
    let tree = refuse_nul(&text).and_then(|()| builder.document());
    tree.map_err(|Mistake(span, message)| source.error(span, Code::Syntax, message)).ok()
}

struct Mistake(Span, String);

struct Builder<'a> {
    text: &'a str,
    events: Parser<'a, StrInput<'a>>,
    /// Each anchored value, with its size.
    anchors: HashMap<usize, (Node, usize)>,
    size: usize,
    source: &'a mut Source,
}

impl<'a> Builder<'a> {
    fn document(&mut self) -> Result<Node, Mistake> {
        let mut root = Node { span: Span::default(), value: Value::Null };
        loop {
            match self.next()? {
                (Event::StreamEnd { .. }, _) => return Ok(root),
                (
                    Event::StreamStart { .. }
                    | Event::DocumentStart { .. }
                    | Event::DocumentEnd { .. },
                    _,
                ) => {}
                (event, span) => {
                    let node = self.node(event, span, 0)?;
                    if root.is_null() {
                        root = node;
                    } else if !node.is_null() {
                        let message = "a second document starts here; remove the `---` above it";
                        return Err(Mistake(span, message.into()));
                    }
                }
            }
        }
    }

    fn next(&mut self) -> Result<(Event<'a>, Span), Mistake> {
        match self.events.next() {
            Some(Ok((event, span))) => {
                Ok((event, Span { start: self.offset(&span.start), end: self.offset(&span.end) }))
            }
            Some(Err(error)) => Err(self.explain(&error)),
            None => Err(Mistake(Span::default(), "the file ends too early".into())),
        }
    }

    fn offset(&self, marker: &Marker) -> usize {
        marker.byte_offset().unwrap_or_else(|| {
            self.text.char_indices().nth(marker.index()).map_or(self.text.len(), |(at, _)| at)
        })
    }

    fn node(&mut self, event: Event, span: Span, depth: usize) -> Result<Node, Mistake> {
        let size_before = self.size;
        self.spend(size_of::<Entry>(), span)?;
        if depth > MAX_DEPTH {
            return Err(too_deep(span));
        }
        let (value, anchor) = match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                self.spend(value.len(), span)?;
                refuse_tag(tag.as_deref(), span)?;
                let is_quoted = !matches!(style, ScalarStyle::Plain { .. }) || tag.is_some();
                match !is_quoted && matches!(&*value, "" | "~" | "null" | "Null" | "NULL") {
                    true => (Value::Null, anchor_id),
                    false => (Value::Text { text: value.into_owned(), is_quoted }, anchor_id),
                }
            }
            Event::SequenceStart { anchor_id, tag, .. } => {
                refuse_tag(tag.as_deref(), span)?;
                (self.list(depth)?, anchor_id)
            }
            Event::MappingStart { anchor_id, tag, .. } => {
                refuse_tag(tag.as_deref(), span)?;
                (self.map(depth)?, anchor_id)
            }
            Event::Alias { anchor_id, .. } => return self.alias(anchor_id, span, depth),
            _ => return Err(Mistake(span, "a value should stand here".into())),
        };
        let node = Node { span, value };
        if anchor != 0 {
            let size = self.size - size_before;
            self.spend(size, span)?;
            self.anchors.insert(anchor, (node.clone(), size));
        }
        Ok(node)
    }

    fn alias(&mut self, anchor: usize, span: Span, depth: usize) -> Result<Node, Mistake> {
        let Some((node, size)) = self.anchors.get(&anchor).cloned() else {
            return Err(Mistake(span, "this alias is inside the value that it stands for".into()));
        };
        self.spend(size, span)?;
        if depth + height(&node) > MAX_DEPTH { Err(too_deep(span)) } else { Ok(node) }
    }

    fn list(&mut self, depth: usize) -> Result<Value, Mistake> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd { .. }, _) => return Ok(Value::List(items)),
                (event, span) => items.push(self.node(event, span, depth + 1)?),
            }
        }
    }

    fn map(&mut self, depth: usize) -> Result<Value, Mistake> {
        let (mut entries, mut merged, mut seen) = (Vec::new(), Vec::new(), HashMap::new());
        while let Some(entry) = self.entry(depth + 1)? {
            if let Some(&first) = seen.get(&entry.key) {
                let (key, line) = (one_line(&entry.key, 60), self.source.line_of(first));
                let message =
                    format!("`{key}` is on line {line} already; join the two, or remove one");
                self.source.error(entry.key_span, Code::DuplicateKey, message);
                continue;
            }
            seen.insert(entry.key.clone(), entry.key_span);
            if entry.key != MERGE_KEY {
                entries.push(entry);
            } else if entry.node.items().iter().all(|item| matches!(item.value, Value::Map(_))) {
                merged.extend(entry.node.items().iter().flat_map(Node::entries).cloned());
            } else {
                let message = "`<<` takes an alias of a map, such as `*common`";
                return Err(Mistake(entry.key_span, message.into()));
            }
        }
        let mut keys: HashSet<_> = seen.into_keys().collect();
        entries.extend(merged.into_iter().filter(|entry: &Entry| keys.insert(entry.key.clone())));
        Ok(Value::Map(entries))
    }

    fn entry(&mut self, depth: usize) -> Result<Option<Entry>, Mistake> {
        let (event, key_span) = self.next()?;
        if matches!(event, Event::MappingEnd { .. }) {
            return Ok(None);
        }
        let Value::Text { text: key, .. } = self.node(event, key_span, depth)?.value else {
            return Err(Mistake(key_span, "a key is one word, followed by a colon".into()));
        };
        let (event, span) = self.next()?;
        let mut node = self.node(event, span, depth)?;
        if node.text().is_none() {
            node.span = key_span;
        }
        Ok(Some(Entry { key, key_span, node }))
    }

    fn spend(&mut self, bytes: usize, span: Span) -> Result<(), Mistake> {
        self.size += bytes;
        let message = || format!("its values and aliases take more than {} MiB", MAX_SIZE >> 20);
        if self.size > MAX_SIZE { Err(Mistake(span, message())) } else { Ok(()) }
    }

    fn explain(&self, error: &ScanError) -> Mistake {
        let start = self.text.floor_char_boundary(self.offset(error.marker()));
        let line_start = self.text[..start].rfind('\n').map_or(0, |newline| newline + 1);
        let line = self.text[line_start..].lines().next().unwrap_or_default();
        let above = self.text[..line_start].trim_end().rfind('\n').map_or(0, |newline| newline + 1);
        if let Some(at) = self.text[above..line_start + line.len()].find(NO_BREAK_SPACE) {
            let span = Span { start: above + at, end: above + at + NO_BREAK_SPACE.len_utf8() };
            return Mistake(span, "this is a no-break space; type a plain one".into());
        }
        let advice = if line.trim_start_matches(' ').starts_with('\t') {
            "indent with spaces, not tabs"
        } else if line.starts_with("```") {
            "remove the lines of backquotes, which are Markdown's"
        } else {
            "check the indents, quotes and brackets on this line and the one above, and that a \
             colon and a space follow each key"
        };
        let end = self.text.ceil_char_boundary(start + 1);
        Mistake(Span { start, end }, format!("this is not YAML ({}); {advice}", error.info()))
    }
}

fn height(node: &Node) -> usize {
    match &node.value {
        Value::List(items) => items.iter().map(|item| 1 + height(item)).max(),
        _ => node.entries().iter().map(|entry| 1 + height(&entry.node)).max(),
    }
    .unwrap_or(0)
}

fn too_deep(span: Span) -> Mistake {
    Mistake(span, format!("this is nested more than {MAX_DEPTH} levels deep"))
}

fn refuse_tag(tag: Option<&Tag>, span: Span) -> Result<(), Mistake> {
    match tag.is_none_or(Tag::is_yaml_core_schema) {
        true => Ok(()),
        false => Err(Mistake(
            span,
            "YAML's tags are not read; quote a value that starts with `!`".into(),
        )),
    }
}

/// The parser would take a NUL for the end of the file.
fn refuse_nul(text: &str) -> Result<(), Mistake> {
    let message =
        "it has NUL bytes, so it is binary or UTF-16 with no byte-order mark; save it as UTF-8";
    text.find('\0').map_or(Ok(()), |_| Err(Mistake(Span::default(), message.into())))
}
