//! Keys that go into slurm.conf: the cluster's, a class's and a partition's.

use mill_core::diagnostic::Code;
use mill_core::slurm::Version;
use mill_core::slurm::vocabulary::{self, Key, Scope};
use mill_core::text::is_name;

use super::reader;
use crate::render::{INCLUDE, Pair};
use crate::yaml::{self, Entry, Node, Source};

const MAX_VALUE_BYTES: usize = 4096;

/// Keys that may have several lines, and so take a list.
const REPEATABLE: [&str; 5] = [INCLUDE, "Prolog", "Epilog", "PrologSlurmctld", "EpilogSlurmctld"];

/// Keys that the file can't set, and why.
const RESERVED: [(Scope, &str, &str); 6] = [
    (
        Scope::Cluster,
        "ClusterName SlurmctldHost SlurmctldAddr ControlMachine ControlAddr BackupController BackupAddr",
        "it follows from `name`",
    ),
    (
        Scope::Cluster,
        "ResumeProgram SuspendProgram ResumeFailProgram",
        "the agent creates and deletes the nodes",
    ),
    (
        Scope::Cluster,
        "SlurmUser SlurmdUser StateSaveLocation SlurmdSpoolDir SlurmctldPidFile SlurmdPidFile",
        "the image fixes it",
    ),
    (Scope::Node, "State", "every node starts as CLOUD"),
    (Scope::Node, "NodeAddr NodeHostname BcastAddr", "a node's VM has the node's name"),
    (
        Scope::Node,
        "Boards SocketsPerBoard Procs",
        "Sockets, CoresPerSocket, ThreadsPerCore and CPUs say the same",
    ),
];

/// The keys that the file may use in `scope`, and those that it may not.
fn all(scope: Scope) -> impl Iterator<Item = Key> {
    let include =
        (scope == Scope::Cluster).then_some(Key { name: INCLUDE, takes_yes_or_no: false });
    vocabulary::keys(scope, Version::DEFAULT).chain(include)
}

pub fn allowed(scope: Scope) -> impl Iterator<Item = Key> {
    all(scope).filter(move |key| why_reserved(scope, key.name).is_none())
}

fn why_reserved(scope: Scope, name: &str) -> Option<&'static str> {
    let mut own = RESERVED.iter().filter(|row| row.0 == scope);
    own.find(|row| row.1.split(' ').any(|key| key == name)).map(|row| row.2)
}

pub fn read_map(source: &mut Source, node: Option<&Node>, scope: Scope) -> Vec<Pair> {
    let example = if scope == Scope::Cluster { "SuspendTime: 300" } else { "Weight: 10" };
    let entries = reader::entries(source, node, example);
    read(source, entries, scope)
}

pub fn read<'a>(
    source: &mut Source,
    entries: impl IntoIterator<Item = &'a Entry>,
    scope: Scope,
) -> Vec<Pair> {
    let mut pairs: Vec<Pair> = Vec::new();
    let known: Vec<_> = all(scope).collect();
    let names: Vec<_> = allowed(scope).map(|key| key.name).collect();
    for entry in entries {
        let Some(key) = known.iter().copied().find(|key| key.name.eq_ignore_ascii_case(&entry.key))
        else {
            unknown(source, entry, scope, &names);
            continue;
        };
        if let Some(why) = why_reserved(scope, key.name) {
            source.error(
                entry.key_span,
                Code::ReservedKey,
                format!("{}: {why}; remove the key", key.name),
            );
        } else if let Some(first) = pairs.iter().find(|pair| pair.key == key.name) {
            let (name, line) = (key.name, source.line_of(first.span));
            let message =
                format!("{name} is on line {line} already, and Slurm ignores case; remove one");
            source.error(entry.key_span, Code::DuplicateKey, message);
        } else {
            pairs.extend(values(source, key, &entry.node).unwrap_or_default());
        }
    }
    pairs
}

fn unknown(source: &mut Source, entry: &Entry, scope: Scope, names: &[&'static str]) {
    let head = ["NodeName", "PartitionName", "NodeSet", "DownNodes"];
    if head.iter().any(|key| key.eq_ignore_ascii_case(&entry.key)) {
        let message = format!(
            "{}: such lines follow from `nodes` and `partitions`; put any other in a file under \
             `files`, and name it with `Include` under `slurm`",
            entry.key
        );
        return source.error(entry.key_span, Code::ReservedKey, message);
    }
    let section = match scope {
        Scope::Cluster => "slurm",
        Scope::Node => "nodes.*.slurm",
        Scope::Partition => "partitions.*",
    };
    reader::unknown_key(source, entry, names, section);
}

/// One pair, in which a list has commas between; or a pair an item, if the key is repeatable.
fn values(source: &mut Source, key: Key, node: &Node) -> Option<Vec<Pair>> {
    let items = if node.is_null() { std::slice::from_ref(node) } else { node.items() };
    let read = |item| reader::value(source, key.name, item, |text| value(key, text));
    let items: Vec<_> = items.iter().map(read).collect::<Option<_>>()?;
    if items.iter().map(|item| item.value.len() + 1).sum::<usize>() > MAX_VALUE_BYTES + 1 {
        let message = format!(
            "{}: the limit is {MAX_VALUE_BYTES} bytes; put more in a file, and `Include` it",
            key.name
        );
        source.error(node.span, Code::BadValue, message);
        return None;
    }
    if REPEATABLE.contains(&key.name) {
        return Some(
            items.into_iter().map(|item| Pair::new(key.name, item.value, item.span)).collect(),
        );
    }
    let texts: Vec<_> = items.iter().map(|item| item.value.as_str()).collect();
    Some(vec![Pair::new(key.name, texts.join(","), node.span)])
}

fn value(key: Key, text: &str) -> Result<String, String> {
    // A `|` or `>` block ends in a line end.
    let text = text.trim_end_matches('\n');
    match yaml::boolean(text) {
        Ok(value) if key.takes_yes_or_no => Ok(if value { "YES" } else { "NO" }.into()),
        _ if key.name == INCLUDE && !is_name(text.trim_start_matches(['.', '/']), "._-/*", 255) => {
            Err("use the path of a file under `files`, such as extra.conf".into())
        }
        _ if !vocabulary::can_write(text) => {
            Err("Slurm's files have no way to hold a line end, a tab or a double quote in a value"
                .into())
        }
        _ => Ok(text.into()),
    }
}
