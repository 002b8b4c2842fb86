//! `partitions`: which classes each has, and its keys.

use std::collections::HashMap;

use mill_core::diagnostic::Code;
use mill_core::slurm::vocabulary::Scope;
use mill_core::text::spelling::near;
use mill_core::text::{is_name, one_line};

use super::classes::Classes;
use super::{reader, slurm_keys};
use crate::render::{Located, Pair, Partition};
use crate::yaml::{Entry, Node, Source, Value};

pub const MAX_PARTITIONS: usize = 200;

pub fn read(source: &mut Source, node: Option<&Node>, classes: &Classes) -> Vec<Partition> {
    let entries = reader::entries(source, node, "cpu: {nodes: [std]}");
    if let Some(extra) = entries.get(MAX_PARTITIONS) {
        source.error(
            extra.key_span,
            Code::BadValue,
            format!("the limit is {MAX_PARTITIONS} partitions"),
        );
    }
    if entries.is_empty() || entries.len() > MAX_PARTITIONS || classes.names.is_empty() {
        return with_default(source, by_hardware(classes));
    }
    let errors_before = source.error_count();
    let partitions: Vec<_> =
        entries.iter().filter_map(|entry| partition(source, entry, classes)).collect();
    // A mistake in a partition may be why a class seems to be in none.
    if source.error_count() == errors_before {
        for Located { value: name, span } in &classes.names {
            if !partitions.iter().any(|partition| partition.classes.contains(name)) {
                let message = format!(
                    "the class {} is in no partition, so no job could use it; add it to the `nodes` of one",
                    one_line(name, 60)
                );
                source.error(*span, Code::ClassUnused, message);
            }
        }
    }
    with_default(source, partitions)
}

/// `cpu` and `gpu`, so that a plain job never wakes a GPU.
fn by_hardware(classes: &Classes) -> Vec<Partition> {
    let partition = |(name, has_gpu): (&str, bool)| {
        let own = classes
            .sound
            .iter()
            .map(|class| &class.nodes)
            .filter(|nodes| nodes.gpus().is_some() == has_gpu);
        let name = Located { value: name.into(), span: own.clone().next()?.name.span };
        Some(Partition {
            name,
            classes: own.map(|nodes| nodes.name.value.clone()).collect(),
            keys: Vec::new(),
        })
    };
    [("cpu", false), ("gpu", true)].into_iter().filter_map(partition).collect()
}

fn partition(source: &mut Source, entry: &Entry, classes: &Classes) -> Option<Partition> {
    let name = reader::name_in(source, entry, |name| match is_name(name, "-_", 64) {
        true if name.eq_ignore_ascii_case("default") => {
            Err("Slurm keeps that name for itself; choose another, and give it `Default: YES`"
                .into())
        }
        true => Ok(name.into()),
        false => Err("a partition's name has up to 64 letters, digits, _ and -".into()),
    });
    let entries = reader::entries(source, Some(&entry.node), "nodes: [std]");
    if !matches!(entry.node.value, Value::Map(_) | Value::Null) {
        return None;
    }
    let (lists, others): (Vec<_>, Vec<_>) =
        entries.iter().partition(|entry| entry.key.eq_ignore_ascii_case("nodes"));
    let errors_before = source.error_count();
    let keys = slurm_keys::read(source, others, Scope::Partition);
    let members = match lists[..] {
        [list] => members(source, &list.node, classes),
        [_, second, ..] => {
            source.error(second.key_span, Code::DuplicateKey, "`nodes` is here twice; remove one");
            Vec::new()
        }
        [] if classes.names.iter().any(|class| class.value == entry.key) => vec![entry.key.clone()],
        // `nodes` may be the key that was mistyped.
        [] if source.error_count() > errors_before => Vec::new(),
        [] => {
            let message = format!(
                "`nodes` is missing, and no class has this name; add `nodes: [{}]`",
                all(classes)
            );
            source.error(entry.key_span, Code::MissingKey, message);
            Vec::new()
        }
    };
    Some(Partition { name: name?, classes: members, keys })
}

/// In the order of `nodes`, and each once.
fn members(source: &mut Source, list: &Node, classes: &Classes) -> Vec<String> {
    let names = || classes.names.iter().map(|class| class.value.as_str());
    let indexes: HashMap<_, _> = names().zip(0..).collect();
    let mut is_member = vec![false; classes.names.len()];
    for item in list.items() {
        let Some(text) = reader::value(source, "nodes", item, |text| Ok(text.to_owned())) else {
            continue;
        };
        for typed in text.value.split([',', ' ']).filter(|word| !word.is_empty()) {
            if let Some(&index) = indexes.get(typed) {
                is_member[index] = true;
            } else if typed.eq_ignore_ascii_case("all") {
                is_member.fill(true);
            } else {
                let fix = near(typed, names()).map_or_else(
                    || format!("the classes are {}", all(classes)),
                    |meant| format!("did you mean `{meant}`?"),
                );
                source.error(
                    text.span,
                    Code::ClassUnknown,
                    format!("there is no class `{}`; {fix}", one_line(typed, 60)),
                );
                return Vec::new();
            }
        }
    }
    names()
        .zip(is_member)
        .filter(|(_, is_member)| *is_member)
        .map(|(name, _)| name.into())
        .collect()
}

fn all(classes: &Classes) -> String {
    let names: Vec<_> = classes.names.iter().map(|class| class.value.as_str()).collect();
    one_line(&names.join(", "), 200)
}

/// Without a default partition a plain `sbatch` fails, so the first that doesn't object is it.
fn with_default(source: &mut Source, mut partitions: Vec<Partition>) -> Vec<Partition> {
    let choice =
        |partition: &Partition| partition.keys.iter().find(|pair| pair.key == "Default").cloned();
    let chosen: Vec<_> =
        partitions.iter().filter_map(choice).filter(|pair| pair.value == "YES").collect();
    if let [first, second, ..] = &chosen[..] {
        let message = format!(
            "only one partition can be the default, and one is on line {}",
            source.line_of(first.span)
        );
        source.error(second.span, Code::ConflictingSettings, message);
    }
    if chosen.is_empty()
        && let Some(first) = partitions.iter_mut().find(|partition| choice(partition).is_none())
    {
        first.keys.insert(0, Pair::new("Default", "YES", first.name.span));
    }
    partitions
}
