//! Takes values out of the tree, and marks those of the wrong shape or under an unknown key.

use mill_core::cluster::node_class::flags;
use mill_core::cluster::settings::keys as settings;
use mill_core::diagnostic::Code;
use mill_core::slurm::Version;
use mill_core::slurm::vocabulary::{self, Scope};
use mill_core::text::one_line;
use mill_core::text::spelling::near;

use super::keys::{self, Absent, KEYS};
use crate::render::Located;
use crate::yaml::{Entry, Node, Source, Span, Value};

/// A map whose keys are in [`KEYS`].
pub struct Section<'a> {
    path: &'static str,
    /// Where a missing key is marked.
    pub span: Span,
    /// Under the names that were meant.
    entries: Vec<(&'static str, &'a Entry)>,
}

impl<'a> Section<'a> {
    pub fn top(source: &mut Source, root: &'a Node) -> Option<Self> {
        if root.entries().is_empty() {
            let message = "a cluster file has `name:`, `project:`, `zone:` and `nodes:`, each on a \
                           line of its own; `mill init` writes one";
            source.error(root.span, Code::MissingKey, message);
            return None;
        }
        if root.get("size").is_some_and(|size| size.get("shared_disk").is_some()) {
            let message =
                "this is BurrMill's file; convert it with `mill init --from-burrmill FILE`";
            source.error(root.get("size")?.span, Code::UnknownKey, message);
            return None;
        }
        let span = root.entries().first()?.key_span;
        Some(Self { span, ..Self::new(source, "", root, &[]) })
    }

    /// `more` are keys that it takes besides those in the table.
    pub fn new(
        source: &mut Source,
        path: &'static str,
        node: &'a Node,
        more: &[&'static str],
    ) -> Self {
        let known: Vec<_> =
            keys::in_section(path).map(keys::Key::name).chain(more.iter().copied()).collect();
        let example = keys::in_section(path).find_map(|key| match key.absent {
            Absent::Required(value) | Absent::Default(value) => {
                Some(format!("{}: {value}", key.name()))
            }
            Absent::Unset => None,
        });
        let all = entries(source, Some(node), &example.unwrap_or_default());
        let mut entries: Vec<(&str, &Entry)> = Vec::new();
        for entry in all {
            match known.iter().find(|name| **name == entry.key) {
                Some(name) => {
                    entries.retain(|(other, _)| other != name);
                    entries.push((name, entry));
                }
                // The key that was meant is read, so that one slip gives one error.
                None => entries.extend(
                    unknown_key(source, entry, &known, path)
                        .filter(|meant| entries.iter().all(|(other, _)| other != meant))
                        .map(|meant| (meant, entry)),
                ),
            }
        }
        Self { path, span: node.span, entries }
    }

    /// An empty one if the file lacks it.
    pub fn section(&self, source: &mut Source, path: &'static str) -> Self {
        match self.node(path) {
            Some(node) => Self::new(source, path, node, &[]),
            None => Self { path, span: self.span, entries: Vec::new() },
        }
    }

    pub fn entries(&self) -> &[(&'static str, &'a Entry)] {
        &self.entries
    }

    pub fn node(&self, name: &str) -> Option<&'a Node> {
        self.entries.iter().find(|(key, _)| *key == name).map(|(_, entry)| &entry.node)
    }

    /// Marks a key that is required and missing.
    pub fn require(&self, source: &mut Source, name: &str) -> Option<&'a Node> {
        if let (None, Some(Absent::Required(example))) = (self.node(name), self.absent(name)) {
            source.error(
                self.span,
                Code::MissingKey,
                format!("`{name}` is missing; add `{name}: {example}`"),
            );
        }
        self.node(name)
    }

    /// The key's value, else its default. `None` after an error, or if it has neither.
    pub fn value<T>(
        &self,
        source: &mut Source,
        name: &str,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Option<Located<T>> {
        match (self.require(source, name), self.absent(name)) {
            (Some(node), _) => value(source, name, node, parse),
            (None, Some(Absent::Default(text))) => {
                Some(Located { value: parse(text).ok()?, span: self.span })
            }
            _ => None,
        }
    }

    fn absent(&self, name: &str) -> Option<Absent> {
        keys::in_section(self.path).find(|key| key.name() == name).map(|key| key.absent)
    }
}

/// The entries of what must be a map, or nothing at all. `example` is one such entry.
pub fn entries<'a>(source: &mut Source, node: Option<&'a Node>, example: &str) -> &'a [Entry] {
    let Some(node) = node else { return &[] };
    if !matches!(node.value, Value::Map(_) | Value::Null) {
        let message = format!("keys with their values should stand here, such as `{{{example}}}`");
        source.error(node.span, Code::BadValue, message);
    }
    node.entries()
}

/// The one value of the key `name`. An error of `parse` says what would be right.
pub fn value<T>(
    source: &mut Source,
    name: &str,
    node: &Node,
    parse: impl FnOnce(&str) -> Result<T, String>,
) -> Option<Located<T>> {
    let parsed = match &node.value {
        Value::Text { text, .. } if text.contains(char::REPLACEMENT_CHARACTER) => {
            Err("it has a byte that is not UTF-8; save the file as UTF-8".into())
        }
        Value::Text { text, .. } if text.starts_with(['“', '”', '‘', '’', '„']) => {
            Err("it starts with a curly quote; use \" or '".into())
        }
        Value::Text { text, .. } => parse(text).map_err(|advice| advice + &odd_character(text)),
        Value::Null => Err("it has no value; give one, or remove the key".into()),
        Value::List(_) => Err("it takes one value, not a list".into()),
        Value::Map(_) => Err("it takes one value; quote it if it has a colon or braces".into()),
    };
    let mark = |advice| source.error(node.span, Code::BadValue, format!("{name}: {advice}"));
    parsed.map_err(mark).ok().map(|value| Located { value, span: node.span })
}

/// The name in a key that the user chose, such as a class's.
pub fn name_in(
    source: &mut Source,
    entry: &Entry,
    parse: impl FnOnce(&str) -> Result<String, String>,
) -> Option<Located<String>> {
    let mark = |advice: String| {
        source.error(entry.key_span, Code::BadValue, advice + &odd_character(&entry.key))
    };
    parse(&entry.key).map_err(mark).ok().map(|value| Located { value, span: entry.key_span })
}

/// Names a character that may look like a plain one, or like nothing.
fn odd_character(text: &str) -> String {
    let odd = text.chars().find(|c| !c.is_ascii());
    odd.map(|c| format!(" (it has U+{:04X}, which is not ASCII)", u32::from(c))).unwrap_or_default()
}

/// Marks a key that is none of `known` in `section`, and returns the one that was meant.
pub fn unknown_key(
    source: &mut Source,
    entry: &Entry,
    known: &[&'static str],
    section: &str,
) -> Option<&'static str> {
    if source.is_full() {
        // The search for a near name is slow, and nobody would see its result.
        source.error(entry.key_span, Code::UnknownKey, "");
        return None;
    }
    let typed = entry.key.as_str();
    let home = home_of(typed).filter(|(home, _)| *home != section).map(|(_, place)| place);
    let same_letters = known.iter().copied().find(|name| folded(name) == folded(typed));
    let meant =
        same_letters.or_else(|| near(typed, known.iter().copied()).filter(|_| home.is_none()));
    let advice = if typed.contains(':') {
        "put a space after the colon".into()
    } else if typed.contains('=') {
        "write `key: value`, and inside braces put quotes around a value that has commas".into()
    } else if let Some(meant) = meant {
        format!("did you mean `{meant}`?")
    } else if let Some(place) = home {
        format!("it belongs {place}")
    } else if let Some(setting) = flags::setting_for(typed).filter(|_| section == "nodes.*") {
        format!("the setting `{setting}` gives it for all classes")
    } else if entry.node.is_null() {
        "inside braces, put quotes around a value that has commas".into()
    } else if known.len() <= 24 {
        format!("the keys here are {}", known.join(", "))
    } else {
        "docs/cluster-file.md says which there are".into()
    };
    let (shown, odd) = (one_line(typed, 60), odd_character(typed));
    source.error(
        entry.key_span,
        Code::UnknownKey,
        format!("`{shown}` is no key here{odd}; {advice}"),
    );
    meant
}

/// The section that does take `key`, and how to say so.
fn home_of(key: &str) -> Option<(&'static str, String)> {
    if let Some(own) = KEYS.iter().find(|own| own.name() == key) {
        let place = match own.section() {
            "" => "at the top of the file, with no indent".into(),
            "nodes.*" => "in a class, under `nodes`".into(),
            section => format!("under `{section}`"),
        };
        return Some((own.section(), place));
    }
    let in_slurm = |scope| vocabulary::keys(scope, Version::DEFAULT).any(|known| known.name == key);
    let homes = [
        (flags::names().any(|flag| flag == key), "nodes.*", "in a class, under `nodes`"),
        (settings::all().any(|setting| setting.name == key), "settings", "under `settings`"),
        (in_slurm(Scope::Cluster), "slurm", "under `slurm`, at the top of the file"),
        (in_slurm(Scope::Node), "nodes.*.slurm", "under a class's `slurm`"),
        (in_slurm(Scope::Partition), "partitions.*", "in a partition, under `partitions`"),
    ];
    homes.into_iter().find(|home| home.0).map(|(_, section, place)| (section, place.into()))
}

/// People mix up case, hyphens and underscores, and copy a flag's dashes.
fn folded(key: &str) -> String {
    key.chars().filter(|c| !"-_ ".contains(*c)).flat_map(char::to_lowercase).collect()
}
