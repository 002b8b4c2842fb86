//! `users` and `admins`: lists of IAM members.

use std::collections::HashSet;

use mill_core::diagnostic::{Code, Finding};
use mill_core::text::is_name;
use mill_core::text::spelling::near;

use super::reader;
use crate::yaml::{Node, Source, Value};

const KINDS: [&str; 4] = ["user", "group", "serviceAccount", "domain"];
/// Identities from another provider, whose names Google does not lower.
const FEDERATED: [&str; 2] =
    ["principal://iam.googleapis.com/", "principalSet://iam.googleapis.com/"];

pub fn read(source: &mut Source, list: Option<&Node>) -> Vec<String> {
    let (mut members, mut seen) = (Vec::new(), HashSet::new());
    for item in list.map_or(&[][..], Node::items) {
        let Some(member) = reader::value(source, "member", &as_text(item), member) else {
            continue;
        };
        if seen.insert(member.value.clone()) {
            members.push(member.value);
        } else {
            let message = format!("{} is in this list already", member.value);
            source.mark(member.span, Finding::warning(Code::RepeatedKey, message));
        }
    }
    members
}

/// With a space after its colon, `group: ops@example.com` is a map to YAML.
fn as_text(item: &Node) -> Node {
    match item.entries() {
        [entry] if entry.node.text().is_some() => {
            let text = format!("{}:{}", entry.key, entry.node.text().unwrap_or_default());
            Node { span: entry.node.span, value: Value::Text { text, is_quoted: true } }
        }
        _ => item.clone(),
    }
}

/// As IAM gives it back, so that a member that is there already is recognised.
fn member(text: &str) -> Result<String, String> {
    if FEDERATED.iter().any(|start| text.starts_with(start)) && is_name(text, ":/.-_@*", 512) {
        return Ok(text.into());
    }
    if ["allusers", "allauthenticatedusers"].contains(&&*text.to_lowercase()) {
        return Err("that would let anybody log in; name users, a group or a domain".into());
    }
    if text.matches('@').count() > 1 {
        return Err("write several as a list: [alice@example.com, bob@example.com]".into());
    }
    let is_robot = text.to_lowercase().ends_with(".gserviceaccount.com");
    let (typed, address) =
        text.split_once(':').unwrap_or((if is_robot { KINDS[2] } else { KINDS[0] }, text));
    let Some(kind) = KINDS.into_iter().find(|kind| kind.eq_ignore_ascii_case(typed)) else {
        return Err(match near(typed, KINDS) {
            Some(kind) => format!("did you mean `{kind}:`?"),
            None => "start with user:, group:, serviceAccount: or domain:".into(),
        });
    };
    let is_domain =
        |text: &str| text.contains('.') && text.split('.').all(|label| is_name(label, "-", 63));
    let is_valid = match (kind, address.split_once('@')) {
        ("domain", _) => is_domain(address),
        (_, Some((name, domain))) => is_name(name, "._%+-'", 64) && is_domain(domain),
        (_, None) => false,
    };
    match kind {
        _ if !is_valid => {
            Err("use alice@example.com, group:ops@example.com or domain:example.com".into())
        }
        "user" if is_robot => Err("this is a service account; start with `serviceAccount:`".into()),
        _ => Ok(format!("{kind}:{}", address.to_lowercase())),
    }
}
