//! A list's `filter`, in both of the syntaxes that the discovery document describes.
//!
//! That document says that they can't be mixed, but Google's own slurm-gcp mixes them.

use std::cmp::Ordering;

use jiff::Timestamp;
use regex_lite::Regex;
use serde_json::Value;

use super::invalid;
use crate::http::{Reply, Request};

const MAX_DEPTH: usize = 32;

pub enum Filter {
    All(Vec<Filter>),
    Any(Vec<Filter>),
    Not(Box<Filter>),
    /// A field's dotted path, and what one of its values must satisfy.
    Term(Vec<String>, Test),
}

pub enum Test {
    Exists,
    Matches(Regex),
    Compares(&'static [Ordering], String),
}

impl Filter {
    pub fn of(request: &Request) -> Result<Self, Reply> {
        let text = request.param("filter").unwrap_or_default();
        Self::parse(text)
            .ok_or_else(|| invalid("filter", &text.into(), "Invalid list filter expression."))
    }

    fn parse(text: &str) -> Option<Self> {
        let mut parser = Parser { rest: text, depth: 0 };
        parser.all().filter(|_| parser.rest.is_empty())
    }

    pub fn passes(&self, resource: &Value) -> bool {
        match self {
            Self::All(filters) => filters.iter().all(|filter| filter.passes(resource)),
            Self::Any(filters) => filters.iter().any(|filter| filter.passes(resource)),
            Self::Not(filter) => !filter.passes(resource),
            Self::Term(path, test) => test.holds_at(resource, path),
        }
    }
}

impl Test {
    fn holds_at(&self, value: &Value, path: &[String]) -> bool {
        match (value, path) {
            (Value::Array(items), _) => items.iter().any(|item| self.holds_at(item, path)),
            (_, [key, rest @ ..]) => value.get(key).is_some_and(|value| self.holds_at(value, rest)),
            (Value::String(text), []) => self.holds(text),
            (_, []) => self.holds(&value.to_string()),
        }
    }

    fn holds(&self, text: &str) -> bool {
        match self {
            Self::Exists => true,
            Self::Matches(pattern) => pattern.is_match(text),
            Self::Compares(wanted, literal) => wanted.contains(&compare(text, literal)),
        }
    }
}

/// As numbers or times if both are, else as text.
fn compare(left: &str, right: &str) -> Ordering {
    fn parsed<T: std::str::FromStr + Ord>(left: &str, right: &str) -> Option<Ordering> {
        Some(left.parse::<T>().ok()?.cmp(&right.parse().ok()?))
    }
    let is_numeric = right.starts_with(|c: char| c.is_ascii_digit());
    let typed = || parsed::<i128>(left, right).or_else(|| parsed::<Timestamp>(left, right));
    is_numeric.then(typed).flatten().unwrap_or_else(|| left.cmp(right))
}

struct Parser<'a> {
    rest: &'a str,
    depth: usize,
}

impl<'a> Parser<'a> {
    /// Expressions side by side mean AND. As in AIP-160, OR binds more tightly.
    fn all(&mut self) -> Option<Filter> {
        let mut filters = Vec::new();
        loop {
            self.rest = self.rest.trim_start();
            if self.rest.is_empty() || self.rest.starts_with(')') {
                return Some(Filter::All(filters));
            }
            if !filters.is_empty() {
                self.eat("AND");
            }
            let mut choices = vec![self.operand()?];
            while self.eat("OR") {
                choices.push(self.operand()?);
            }
            filters.push(Filter::Any(choices));
        }
    }

    fn operand(&mut self) -> Option<Filter> {
        let is_negated = self.eat("NOT");
        let filter = if self.eat("(") { self.group()? } else { self.term()? };
        Some(if is_negated { Filter::Not(filter.into()) } else { filter })
    }

    fn group(&mut self) -> Option<Filter> {
        self.depth = Some(self.depth + 1).filter(|depth| *depth <= MAX_DEPTH)?;
        let filter = self.all()?;
        self.depth -= 1;
        self.eat(")").then_some(filter)
    }

    fn term(&mut self) -> Option<Filter> {
        use Ordering::{Equal, Greater, Less};
        let field = self.word(|c| !c.is_ascii_alphanumeric() && !"._-".contains(c))?;
        let operator = ["eq ", "ne ", "!=", ">=", "<=", "=", ">", "<", ":"]
            .into_iter()
            .find(|operator| self.eat(operator))?;
        let literal = self.literal()?;
        let whole = |pattern: &str| Regex::new(&format!("^(?:{pattern})$")).ok().map(Test::Matches);
        let test = match operator {
            "eq " | "ne " => whole(literal)?,
            ":" if literal == "*" => Test::Exists,
            "=" | "!=" | ":" if literal.contains('*') => {
                whole(&regex_lite::escape(literal).replace("\\*", ".*"))?
            }
            ">" => Test::Compares(&[Greater], literal.into()),
            ">=" => Test::Compares(&[Greater, Equal], literal.into()),
            "<" => Test::Compares(&[Less], literal.into()),
            "<=" => Test::Compares(&[Less, Equal], literal.into()),
            _ => Test::Compares(&[Equal], literal.into()),
        };
        let term = Filter::Term(field.split('.').map(Into::into).collect(), test);
        Some(if ["ne ", "!="].contains(&operator) { Filter::Not(term.into()) } else { term })
    }

    fn literal(&mut self) -> Option<&'a str> {
        if let Some(quote) = ["\"", "'"].into_iter().find(|quote| self.eat(quote)) {
            let literal;
            (literal, self.rest) = self.rest.split_once(quote)?;
            return Some(literal);
        }
        // A bare pattern may have groups of its own.
        let mut open = 0;
        self.word(|c| {
            open += i32::from(c == '(') - i32::from(c == ')');
            c.is_whitespace() || open < 0
        })
    }

    fn word(&mut self, ends: impl FnMut(char) -> bool) -> Option<&'a str> {
        let (text, word) = (self.rest.trim_start(), self.rest.trim_start().split(ends).next()?);
        self.rest = &text[word.len()..];
        Some(word).filter(|word| !word.is_empty())
    }

    fn eat(&mut self, token: &str) -> bool {
        self.rest.trim_start().strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn both_syntaxes_select() {
        let vm = json!({
            "id": "900", "name": "qw-node-std-12", "labels": {"cluster": "qw"},
            "creationTimestamp": "2026-12-25T03:00:00.000-08:00",
            "scheduling": {"automaticRestart": false}, "tags": {"items": ["a", "b"]},
        });
        for (text, passes) in [
            ("", true),
            ("name = qw-node-std-12", true),
            ("name=qw-node-std-1", false),
            ("name = qw-node-*", true),
            ("name != 'qw-node-std-12'", false),
            ("name eq qw-node-(std|big)-[0-9]+", true),
            ("(name eq qw-node-(std|big)-1)", false),
            (r#"(name eq "qw-.*") (labels.cluster ne "q.")"#, false),
            ("labels.cluster:* labels.other != x", true),
            ("labels.other:*", false),
            ("NOT labels.other:*", true),
            ("scheduling.automaticRestart = false", true),
            ("tags.items = b", true),
            ("id < 1000", true),
            (r#"creationTimestamp > "2026-12-25T10:59:59Z""#, true),
            (r#"creationTimestamp > "2026-12-25T11:00:00Z""#, false),
            ("(id = 900) OR (id = 1) AND (name = x)", false),
            ("((id = 1) OR (id = 900)) AND (labels.cluster = qw)", true),
        ] {
            assert_eq!(Filter::parse(text).unwrap().passes(&vm), passes, "{text}");
        }
    }

    #[test]
    fn a_malformed_filter_is_refused() {
        let deep = "(".repeat(100_000);
        for text in
            ["name", "name =", "(a = b", "a = b)", "a = 'b", "a eq [", "a = b AND", "a ~ b", &deep]
        {
            assert!(Filter::parse(text).is_none(), "{text}");
        }
    }
}
