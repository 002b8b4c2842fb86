//! Partial responses: the `fields` parameter.

use serde_json::{Map, Value};

use super::refusal;
use crate::http::Reply;

/// Keeps what a mask such as `items/*/instances(id,labels/cluster),nextPageToken` names.
pub fn select(value: &Value, mask: &str) -> Result<Value, Reply> {
    let malformed = || refusal(400, "invalidParameter", &format!("Invalid field selection {mask}"));
    let paths = paths(mask).ok_or_else(malformed)?;
    let paths: Vec<_> = paths.iter().map(Vec::as_slice).collect();
    Ok(keep(value, &paths).unwrap_or_else(|| Map::new().into()))
}

/// `a(b,c/d)` is `a/b` and `a/c/d`.
fn paths(mask: &str) -> Option<Vec<Vec<&str>>> {
    let (mut paths, mut path, mut open) = (Vec::new(), Vec::new(), Vec::new());
    let mut follows_group = false;
    for token in mask.split_inclusive(['/', '.', '(', ')', ',']) {
        let name = token.trim_end_matches(['/', '.', '(', ')', ',']);
        let mark = &token[name.len()..];
        if name.trim().is_empty() != follows_group {
            return None;
        }
        path.push(name.trim());
        match mark {
            "/" | "." => {}
            "(" => open.push(path.len()),
            _ => {
                paths.extend((!follows_group).then(|| path.clone()));
                if mark == ")" {
                    open.pop()?;
                }
                path.truncate(open.last().copied().unwrap_or(0));
            }
        }
        follows_group = mark == ")";
    }
    (open.is_empty() && path.is_empty()).then_some(paths)
}

/// None if nothing is left.
fn keep(value: &Value, paths: &[&[&str]]) -> Option<Value> {
    if paths.iter().any(|path| path.is_empty()) {
        return Some(value.clone());
    }
    if let Value::Array(items) = value {
        return Some(
            items
                .iter()
                .map(|item| keep(item, paths).unwrap_or_else(|| Map::new().into()))
                .collect(),
        );
    }
    let field = |(key, value): (&String, &Value)| {
        // slurm-gcp selects all of an aggregated list's `zones/Z` as `zones`.
        let names = ["*", key, key.split('/').next().unwrap_or_default()];
        let below: Vec<_> =
            paths.iter().filter(|path| names.contains(&path[0])).map(|path| &path[1..]).collect();
        Some((key.clone(), (!below.is_empty()).then(|| keep(value, &below))??))
    };
    let kept: Map<_, _> = value.as_object()?.iter().filter_map(field).collect();
    (!kept.is_empty()).then(|| kept.into())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn masks_nest_and_have_wildcards() {
        let vm = json!({"id": "1", "name": "n", "labels": {"a": "1", "b": "2"}});
        let list = json!({"kind": "k", "items": {"zones/a": {"instances": [vm]}, "zones/b": {"warning": {}}}});
        let kept = json!({"kind": "k", "items": {"zones/a": {"instances": [{"id": "1", "labels": {"a": "1"}}]}}});
        for mask in [
            "items/*/instances(id,labels/a),kind,absent",
            "kind,items.zones.instances(labels(a),id)",
        ] {
            assert_eq!(select(&list, mask).ok(), Some(kept.clone()), "{mask}");
        }
        for mask in ["items(id", "items)", "a,,b", "a(b)c", "a/"] {
            assert!(select(&list, mask).is_err(), "{mask}");
        }
    }
}
