//! Holds today's JSON against what the released binary answered. Today's may say more.

use std::fs;

use serde_json::{Value, json};

use crate::binary::Scratch;
use crate::{fixture, fixture_text};

/// Wording, and what differs from run to run. Only the type of these is compared.
const FREE: &str = "agent_version boot_id bundle detail duration_ms folder lines message pid \
                    start_ticks started time updated";

/// Runs `words` with `--json`, and compares its exit code and values.
#[track_caller]
pub fn same_answer(name: &str, scratch: &Scratch, words: &str) {
    let ran = scratch.run(&format!("{words} --json"));
    same(name, &json!({"exit": ran.code, "output": ran.json()}));
}

/// The same, for a document whose values depend on the machine that runs the test.
#[track_caller]
pub fn same_fields(name: &str, document: &Value) {
    let fields = document.as_object().unwrap().keys().map(|key| (key.clone(), json!(true)));
    same(name, &fields.collect());
}

#[track_caller]
pub fn same(name: &str, today: &Value) {
    let (file, today) = (format!("answers/{name}.json"), without_free_values(today));
    if std::env::var_os("MILL_RECORD").is_some() {
        fs::write(fixture(&file), format!("{today}\n")).unwrap();
    }
    let released = serde_json::from_str(&fixture_text(&file)).unwrap();
    if let Some(difference) = difference(&released, &today) {
        panic!("{name}{difference}");
    }
}

fn without_free_values(value: &Value) -> Value {
    let Value::Object(fields) = value else {
        let items = value.as_array().map(|items| items.iter().map(without_free_values).collect());
        return items.unwrap_or_else(|| value.clone());
    };
    // Beside `slurm`, the reason is Slurm's own text.
    let is_free = |key: &str| {
        FREE.split(' ').any(|free| free == key) || key == "reason" && !fields.contains_key("slurm")
    };
    let field = |(key, value): (&String, &Value)| match value {
        Value::String(_) if is_free(key) => (key.clone(), json!("<text>")),
        Value::Number(_) if is_free(key) => (key.clone(), json!("<number>")),
        Value::Array(_) if is_free(key) => (key.clone(), json!("<list>")),
        _ => (key.clone(), without_free_values(value)),
    };
    fields.iter().map(field).collect()
}

/// Where `today` first lacks something of `released`.
fn difference(released: &Value, today: &Value) -> Option<String> {
    match (released, today) {
        (Value::Object(old), Value::Object(new)) => old.iter().find_map(|(key, old)| {
            let found = new.get(key).map_or(Some(" is gone".into()), |new| difference(old, new));
            Some(format!(".{key}{}", found?))
        }),
        (Value::Array(old), Value::Array(new)) => {
            let is_lost = |old: &&Value| new.iter().all(|new| difference(old, new).is_some());
            old.iter().find(is_lost).map(|lost| format!(" lacks {lost}, and is {today}"))
        }
        _ => (released != today).then(|| format!(" was {released}, and is {today}")),
    }
}

#[test]
fn more_is_no_difference_but_less_or_other_is() {
    let released = json!({"a": [{"b": 1}], "c": null});
    let against = |today| difference(&released, &today);
    assert_eq!(against(json!({"a": [2, {"b": 1, "d": 2}], "c": null, "e": 3})), None);
    assert_eq!(against(json!({"a": [{"b": 1}]})).unwrap(), ".c is gone");
    assert_eq!(against(json!({"a": [{"b": 1}], "c": 0})).unwrap(), ".c was null, and is 0");
    assert!(against(json!({"a": [{"b": "1"}], "c": null})).unwrap().starts_with(".a lacks"));
}
