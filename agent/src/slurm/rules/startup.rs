//! What parses, and still stops slurmctld or slurmd as they start.

use std::collections::{HashMap, HashSet};

use super::firm_if_known;
use crate::model::finding::Finding;
use crate::model::spelling::nearest;
use crate::slurm::gres::{self, Supplies};
use crate::slurm::name_set::{NameSet, TooMany};
use crate::slurm::node::{Node, hostlist};
use crate::slurm::partition::is_all;
use crate::slurm::syntax::Entry;
use crate::slurm::{Config, Remark, Version};

/// The plugins that a key may name. The kind before the slash may be left out.
const PLUGINS: &[(&str, &str, &[&str])] = &[
    ("AuthType", "auth/", &["munge", "none", "slurm", "jwt"]),
    ("CredType", "cred/", &["munge", "none", "slurm"]),
    ("ProctrackType", "proctrack/", &["cgroup", "linuxproc", "pgid", "cray_aries"]),
    ("SchedulerType", "sched/", &["backfill", "builtin"]),
    ("SelectType", "select/", &["cons_tres", "linear", "cons_res", "cray_aries"]),
    ("TaskPlugin", "task/", &["affinity", "cgroup", "none", "cray_aries"]),
];
/// Nodes of one line differ only in the gres.conf lines that name them, so a few stand for all.
const MAX_SAMPLES: usize = 256;

pub fn refused(config: &Config) -> Vec<Remark> {
    let version = config.version();
    let mut remarks: Vec<_> = plugins(config).collect();
    remarks.extend(config.node_lines.iter().filter_map(|line| line.validate(version).err()));
    remarks.extend(repeated_partitions(config));
    if names(config, &mut remarks).is_err() {
        let message =
            "the host lists multiply out to so many names that repeats weren't looked for";
        remarks.push(Finding::note("too-many-names", message).into());
    }
    remarks.extend(cloud_gres(config));

    if let Some(entry) = config.entry("FastSchedule").filter(|entry| entry.value() != "1") {
        let message = "slurmctld exits on FastSchedule; remove it, and for the effect of 2 set \
                       SlurmdParameters=config_overrides";
        remarks.push(firm_if_known(entry.error("option-dropped", message), version));
    }
    if let Some(entry) = config.cgroup_settings.iter().find(|e| e.key == "CgroupReleaseAgentDir") {
        remarks.push(
            entry.error("option-dropped", "slurmd exits on CgroupReleaseAgentDir; remove it"),
        );
    }
    let has = |wanted: &str| config.gres_types().any(|name| name == wanted);
    if let Some(entry) = config.entry("GresTypes").filter(|_| has("mps") || has("shard")) {
        let other_select = config.value("SelectType").is_some_and(|s| !s.contains("cons_tres"));
        if !has("gpu") || other_select {
            let message = "mps and shard need gpu in GresTypes, and SelectType=select/cons_tres";
            remarks.push(entry.error("gres-conflict", message));
        }
    }
    remarks
}

fn plugins(config: &Config) -> impl Iterator<Item = Remark> {
    let version = config.version();
    PLUGINS.iter().filter_map(move |&(key, kind, known)| {
        let entry = config.entry(key)?;
        let is_gone =
            |name: &str| version >= Version::V23_11 && ["cons_res", "cray_aries"].contains(&name);
        let is_to_come = |name: &str| version < Version::V23_11 && name == "slurm";
        let exists = |name: &&str| known.contains(name) && !is_gone(name) && !is_to_come(name);
        let mut names =
            entry.value().split(',').map(|name| name.strip_prefix(kind).unwrap_or(name));
        let name = names.find(|name| !name.is_empty() && !exists(name))?;
        let instead = nearest(name, known.iter().copied().filter(exists))?;
        Some(if known.contains(&name) && is_gone(name) {
            let message =
                format!("Slurm {version} no longer has {kind}{name}; use {kind}{instead}");
            entry.error("option-dropped", message)
        } else {
            let message =
                format!("Slurm {version} has no {kind}{name}; the nearest is {kind}{instead}");
            firm_if_known(entry.error("unknown-plugin", message), version)
        })
    })
}

fn repeated_partitions(config: &Config) -> Vec<Remark> {
    let mut seen = HashMap::new();
    let heads = config.partitions.iter().map(|partition| &partition.record.head);
    let repeat = |head: &'_ Entry, first: &Entry| {
        let message = format!("partition {} is already defined at {}", head.value(), first.place());
        head.error("duplicate-partition", message)
    };
    heads.filter_map(|head| Some(repeat(head, seen.insert(head.value(), head)?))).collect()
}

/// Nodes declared twice, and partitions that name nodes never declared.
fn names(config: &Config, remarks: &mut Vec<Remark>) -> Result<(), TooMany> {
    let version = config.version();
    // A node set may stand wherever a node may, so the two share their names.
    let sets = config.node_sets.iter().map(|set| (&set.head, hostlist(&set.head, version)));
    let sets: Vec<_> = sets.map(|(head, list)| (head, list.unwrap_or_default())).collect();
    let lines = config.node_lines.iter().map(|line| (&line.record.head, line.names()));
    let owners: Vec<_> = lines.chain(sets.iter().map(|(head, list)| (*head, list))).collect();

    let mut declared = NameSet::new(owners.iter().map(|(_, list)| *list))?;
    for repeat in declared.repeats() {
        if let (Some((first, _)), Some((second, _))) =
            (owners.get(repeat.first), owners.get(repeat.second))
        {
            let message = format!("{} is already declared at {}", repeat.name, first.place());
            remarks.push(second.error("duplicate-node", message));
        }
    }
    for partition in config.partitions.iter().filter(|_| !config.is_partial) {
        let Some(entry) = partition.record.entry("Nodes").filter(|e| !is_all(e.value())) else {
            continue;
        };
        match hostlist(entry, version) {
            Ok(list) => remarks.extend(declared.stranger(&list)?.map(|name| {
                let partition = partition.name();
                let message =
                    format!("partition {partition} names {name}, which no NodeName declares");
                entry.error("partition-unknown-node", message)
            })),
            Err(remark) => remarks.push(remark),
        }
    }
    Ok(())
}

/// A node for each kind of `Gres`, and one for each `NodeName=` line of gres.conf.
pub fn gres_samples(config: &Config) -> impl Iterator<Item = Node<'_>> {
    let mut seen = HashSet::new();
    let lines = config.node_lines.iter();
    let kinds = lines.filter(move |line| seen.insert((line.value("Gres"), line.is_cloud())));
    let by_kind = kinds.filter_map(|line| Some(Node { config, line, name: line.names().nth(0)? }));
    let named = config.gres_lines.iter().filter_map(|line| line.nodes.as_ref()?.nth(0));
    by_kind
        .take(MAX_SAMPLES)
        .chain(named.take(MAX_SAMPLES).filter_map(|name| config.node_named(&name)))
}

/// The controller reads gres.conf on behalf of every cloud node, and dies of what slurmd would.
fn cloud_gres(config: &Config) -> Option<Remark> {
    config.gres_types().next()?;
    gres_samples(config).filter(Node::is_cloud).find_map(|node| {
        let read = || {
            let supplies = Supplies::of(&node)?;
            let cpus = node.line.shape().cpus;
            if let Some(remark) = supplies.lines.iter().find_map(|supply| supply.exceeds(cpus)) {
                return Err(remark);
            }
            match supplies.autodetect {
                Some(entry) if config.version() < Version::V23_02 => {
                    let message = "slurmctld 22.05 exits if AutoDetect applies to a cloud node; \
                                   list the devices with File";
                    Err(entry.error("gres-conflict", message))
                }
                Some(_) => Ok(()),
                None => gres::merge(&node, &supplies).map(drop),
            }
        };
        read().err()
    })
}
