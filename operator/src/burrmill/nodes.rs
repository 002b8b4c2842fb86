//! BurrMill's `nodes` and `partitions`.

use std::collections::HashSet;

use mill_core::catalog::machine_type::MachineType;
use mill_core::cluster::node_class::flags;
use mill_core::text::one_line;

use super::{active, flow, note, warn};
use crate::cluster_file::MAX_CLASSES;
use crate::yaml::{Entry, Node, Source, scalar};

/// What BurrMill's users typed, and mill derives.
const DERIVED: [&str; 6] =
    ["Sockets", "CoresPerSocket", "ThreadsPerCore", "CPUs", "RealMemory", "State"];
/// The pseudo-class whose keys every class has.
const DEFAULT: &str = "DEFAULT";

pub fn classes(source: &mut Source, root: &Node) -> String {
    let Some(all) = root.get("nodes") else { return String::new() };
    let defaults = all.get(DEFAULT);
    let message = "cores and memory now follow from each machine type, so those keys are left out; nodes are \
                   Spot VMs, which unlike preemptible ones are not stopped after a day";
    note(source, all.span, message);
    if let Some(extra) = all.entries().get(MAX_CLASSES) {
        warn(
            source,
            extra.key_span,
            "there are too many classes; this one and those after it are left out",
        );
    }
    let mut text = String::from("nodes:\n");
    for entry in all.entries().iter().take(MAX_CLASSES) {
        match entry.key.strip_prefix("//").map(str::trim) {
            _ if entry.key.starts_with('_') || entry.key.ends_with(DEFAULT) => {}
            // It stays a comment, and nothing is said about it.
            Some(name) => {
                let lines = class(&mut Source::new("", ""), name, &entry.node, defaults);
                text.extend(lines.iter().map(|line| format!("  #{line}\n")));
            }
            None => text.extend(
                class(source, &entry.key, &entry.node, defaults)
                    .iter()
                    .map(|line| format!("  {line}\n")),
            ),
        }
    }
    text
}

/// The entries of `own`, then those of `defaults` that it lacks.
fn inherited<'a>(own: Option<&'a Node>, defaults: Option<&'a Node>) -> Vec<&'a Entry> {
    let mut seen = HashSet::new();
    let all = own.into_iter().chain(defaults).flat_map(active);
    all.filter(|entry| seen.insert(entry.key.to_ascii_lowercase())).collect()
}

fn class(source: &mut Source, name: &str, own: &Node, defaults: Option<&Node>) -> Vec<String> {
    let mut lines = vec![format!("{}:", scalar(name))];
    let gce = inherited(own.get("GCE"), defaults.and_then(|defaults| defaults.get("GCE")));
    for entry in &gce {
        if flags::names().any(|flag| flag == entry.key) {
            // gcloud takes a switch with no value.
            let value = if entry.node.is_null() { "true".into() } else { flow(&entry.node) };
            lines.push(format!("  {}: {value}", entry.key));
        } else {
            let setting = flags::setting_for(&entry.key)
                .map(|setting| format!("; see the setting `{setting}`"));
            let message = format!(
                "`{}` is left out, since a class has no such flag",
                one_line(&entry.key, 60)
            );
            warn(source, entry.key_span, message + &setting.unwrap_or_default());
        }
    }
    let machine_type =
        gce.iter().find(|entry| entry.key == "machine-type").and_then(|entry| entry.node.text());
    let size = machine_type.and_then(MachineType::from_name);
    let has_gpu = gce.iter().any(|entry| entry.key == "accelerator")
        || size.as_ref().is_some_and(|size| size.gpus.is_some());

    let mut slurm = Vec::new();
    let keys = inherited(Some(own), defaults);
    for entry in &keys {
        let is = |key: &str| key.eq_ignore_ascii_case(&entry.key);
        if is("Count") {
            lines.push(format!("  count: {}", flow(&entry.node)));
        } else if is("Gres") {
            slurm.extend(
                gres(source, &entry.node, has_gpu).map(|gres| format!("Gres: {}", scalar(&gres))),
            );
        } else if !(is("GCE") || is("State") || (size.is_some() && DERIVED.into_iter().any(is))) {
            slurm.push(pair(entry));
        }
    }
    if size.is_none() && !keys.iter().any(|entry| entry.key.eq_ignore_ascii_case("ThreadsPerCore"))
    {
        slurm.push("ThreadsPerCore: 2".into());
    }
    if !slurm.is_empty() {
        lines.push(format!("  slurm: {{{}}}", slurm.join(", ")));
    }
    lines
}

/// The GRES other than GPUs, which BurrMill calls `cuda` and only counts.
fn gres(source: &mut Source, node: &Node, has_gpu: bool) -> Option<String> {
    let all = node.items().iter().filter_map(Node::text).flat_map(|text| text.split(','));
    let kind = |gres: &str| gres.split(':').next().unwrap_or_default().to_owned();
    let (gpus, others): (Vec<_>, Vec<_>) =
        all.partition(|gres| has_gpu && matches!(&*kind(gres), "cuda" | "gpu"));
    if gpus.iter().any(|gres| kind(gres) == "cuda") {
        let message = "GPUs are now Slurm's own `gpu`, and follow from the class; jobs that ask for \
                       --gres=cuda must ask for --gres=gpu";
        warn(source, node.span, message);
    }
    (!others.is_empty()).then(|| others.join(","))
}

/// A key of Slurm's. BurrMill writes NO for no value.
fn pair(entry: &Entry) -> String {
    let value = if entry.node.is_null() { "NO".into() } else { flow(&entry.node) };
    format!("{}: {value}", scalar(&entry.key))
}

pub fn partitions(source: &mut Source, root: &Node) -> String {
    let (Some(all), Some(classes)) = (root.get("partitions"), root.get("nodes")) else {
        return String::new();
    };
    let commented = classes.entries().iter().filter_map(|entry| entry.key.strip_prefix("//"));
    let commented: HashSet<_> = commented.map(str::trim).collect();
    let message = "jobs are now held to the memory that they ask for, which is by default their CPUs' share \
                   of the node's";
    note(source, all.span, message);

    let mut text = String::from("partitions:\n");
    for partition in active(all) {
        let (lists, keys): (Vec<_>, Vec<_>) =
            active(&partition.node).partition(|entry| entry.key == "Nodes");
        let names: Vec<_> = match lists.first() {
            Some(list) => list.node.items().iter().filter_map(Node::text).collect(),
            None => vec![partition.key.as_str()],
        };
        let names: Vec<_> =
            names.into_iter().filter(|name| !commented.contains(name)).map(scalar).collect();
        let mut pairs = vec![format!("nodes: [{}]", names.join(", "))];
        pairs.extend(keys.iter().map(|entry| pair(entry)));
        // mill's own time limits would end jobs that ran to their end before.
        let given = |key: &str| keys.iter().find(|entry| entry.key.eq_ignore_ascii_case(key));
        let most = given("MaxTime").map_or("UNLIMITED".into(), |entry| flow(&entry.node));
        for key in ["DefaultTime", "MaxTime"].into_iter().filter(|key| given(key).is_none()) {
            pairs.push(format!("{key}: {most}"));
        }
        text += &format!("  {}: {{{}}}\n", scalar(&partition.key), pairs.join(", "));
    }
    text
}
