//! Filters and partial responses, as far as the agent uses them.

use serde_json::{Map, Value};

use super::invalid;
use crate::http::{Reply, Request};

/// Terms that must all hold: `a.b = "x"`, or `name eq "prefix.*"`.
pub struct Filter(Vec<Term>);

struct Term {
    pointer: String,
    text: String,
    is_prefix: bool,
}

impl Filter {
    pub fn of(request: &Request) -> Result<Self, Reply> {
        let filter = request.param("filter").unwrap_or_default();
        let terms =
            filter.split(['(', ')']).map(str::trim).filter(|term| !["", "AND"].contains(term));
        let refuse =
            || invalid("filter", &filter.into(), "The emulator doesn't know this expression.");
        terms.map(Term::parse).collect::<Option<_>>().map(Self).ok_or_else(refuse)
    }

    pub fn passes(&self, resource: &Value) -> bool {
        self.0.iter().all(|term| {
            let value = resource.pointer(&term.pointer).and_then(Value::as_str).unwrap_or_default();
            if term.is_prefix { value.starts_with(&term.text) } else { value == term.text }
        })
    }
}

impl Term {
    fn parse(term: &str) -> Option<Self> {
        let pattern = term.split_once(" eq ");
        let (field, text) = pattern.or_else(|| term.split_once('='))?;
        let (field, text) = (field.trim(), text.trim().trim_matches(['"', '\'']));
        let prefix = pattern.and_then(|_| text.strip_suffix(".*"));
        let text = prefix.unwrap_or(text);
        let is_plain =
            |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
        (is_plain(field) && is_plain(text)).then(|| Self {
            pointer: format!("/{}", field.replace('.', "/")),
            text: text.into(),
            is_prefix: prefix.is_some(),
        })
    }
}

/// Keeps what a mask such as `items(id,name),nextPageToken` names.
pub fn select(value: &Value, mask: &str) -> Value {
    if let Value::Array(items) = value {
        return items.iter().map(|item| select(item, mask)).collect();
    }
    let mut depth = 0;
    let parts = mask.split(|c| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        c == ',' && depth == 0
    });
    let pick = |part: &str| match part.strip_suffix(')').and_then(|part| part.split_once('(')) {
        Some((key, inner)) => Some((key.to_owned(), select(value.get(key)?, inner))),
        None => Some((part.to_owned(), value.get(part)?.clone())),
    };
    parts.filter_map(pick).collect::<Map<_, _>>().into()
}
