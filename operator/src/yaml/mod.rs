//! YAML as a tree in which every value is text, and knows where it was typed.
//!
//! Nothing is taken for a number or a boolean here, so `12:00:00`, `0755` and `no` stay as they are
//! until the key that they belong to says what they mean.

mod parse;
mod source;

use std::borrow::Cow;

use mill_core::cluster::settings;
pub use parse::parse;
pub use source::{Source, Span};

#[derive(Clone, Debug)]
pub struct Node {
    /// Of the text. Anything else that has a key is marked at that key.
    pub span: Span,
    pub value: Value,
}

#[derive(Clone, Debug)]
pub enum Value {
    Null,
    Text { text: String, is_quoted: bool },
    List(Vec<Node>),
    Map(Vec<Entry>),
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub key: String,
    pub key_span: Span,
    pub node: Node,
}

impl Node {
    pub fn text(&self) -> Option<&str> {
        match &self.value {
            Value::Text { text, .. } => Some(text),
            _ => None,
        }
    }

    /// A list's items. Any other value is a list of one, and no value is an empty one.
    pub fn items(&self) -> &[Self] {
        match &self.value {
            Value::Null => &[],
            Value::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    /// Empty for anything but a map.
    pub fn entries(&self) -> &[Entry] {
        match &self.value {
            Value::Map(entries) => entries,
            _ => &[],
        }
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        self.entries().iter().find(|entry| entry.key == key).map(|entry| &entry.node)
    }

    pub fn is_null(&self) -> bool {
        matches!(self.value, Value::Null)
    }
}

/// Takes the spellings of YAML 1.1, which many people and tools still write.
pub fn boolean(text: &str) -> Result<bool, String> {
    match text.to_ascii_lowercase().as_str() {
        "on" => Ok(true),
        "off" => Ok(false),
        _ => settings::parse::boolean(text),
    }
}

/// `text` as a scalar that any reader of YAML takes for that text, or for the number that it is.
pub fn scalar(text: &str) -> Cow<'_, str> {
    let is_plain = mill_core::text::is_name(text, "._-/=@ ", usize::MAX)
        && !text.ends_with(' ')
        && !["null", "true", "false", "yes", "no", "on", "off"].contains(&&*text.to_lowercase());
    // JSON's strings are YAML's too.
    if is_plain { text.into() } else { serde_json::Value::from(text).to_string().into() }
}
