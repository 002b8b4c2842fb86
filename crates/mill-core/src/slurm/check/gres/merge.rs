//! How slurmd combines a node's `Gres=` with gres.conf into what it reports.

use std::collections::HashSet;

use crate::diagnostic::{Code, Diagnostic};

use crate::slurm::config::gres::{Declared, GresEntries, GresEntry, is_shared};
use crate::slurm::config::node::Node;

/// One name of `GresTypes` on one node.
#[derive(Debug)]
pub struct Resource<'a> {
    pub declared: Declared<'a>,
    /// What gres.conf contributes, cut to the declared counts.
    pub supplied: Vec<GresEntry<'a>>,
    /// What slurmd makes up for each type that falls short. Not for `gpu`, which needs files.
    pub implied: Vec<(Option<&'a str>, u64)>,
}

impl Resource<'_> {
    pub fn reported(&self) -> u64 {
        let counts = self.supplied.iter().map(|gres_entry| gres_entry.count);
        counts.chain(self.implied.iter().map(|(_, count)| *count)).fold(0, u64::saturating_add)
    }
}

/// In the order in which the controller checks them. Fails with what would make slurmd exit.
pub fn merge<'a>(
    node: &Node<'a>,
    gres_entries: &GresEntries<'a>,
) -> Result<Vec<Resource<'a>>, Diagnostic> {
    let mut declared = Declared::on(node.line);
    let mut resources: Vec<Resource> = Vec::new();
    for name in in_slurms_order(node.config.gres_types()) {
        let position = declared.iter().position(|gres| gres.name == name);
        check_alike(name, gres_entries)?;
        let Some(declared) = position.map(|at| declared.swap_remove(at)) else { continue };
        if declared.mixes_typed_and_untyped() {
            let message = format!("some {name} items have a type and some none; give all a type");
            return Err(node
                .line
                .record
                .entry_to_mark(&["Gres"])
                .error(Code::GresConflict, message));
        }
        let mut resource = take(declared, gres_entries.named(name).cloned().collect());
        let has_plugin = !gres_entries.named(name).any(|gres_entry| gres_entry.is_count_only);
        let checks_files = match node.config.version().checks_files_of_any_gres() {
            true => !is_shared(name),
            false => has_plugin && ["gpu", "nic"].contains(&name),
        };
        if checks_files {
            check_distinct_files(&resource)?;
        }
        if is_shared(name) && has_plugin && gres_entries.autodetect.is_none() {
            share(node, &mut resource, resources.iter().find(|r| r.declared.name == "gpu"))?;
        }
        resources.push(resource);
    }
    Ok(resources)
}

/// Shared names that come before `gpu` go last.
fn in_slurms_order<'a>(names: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let (mut early, mut late, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
    for name in names {
        let goes_last = is_shared(name) && !seen.contains("gpu");
        if seen.insert(name) {
            if goes_last { &mut late } else { &mut early }.push(name);
        }
    }
    [early, late].concat()
}

fn check_alike(name: &str, gres_entries: &GresEntries) -> Result<(), Diagnostic> {
    let mut lines = gres_entries.named(name);
    let Some(first) = lines.next() else { return Ok(()) };
    for next in lines {
        let cause = if first.files.is_empty() != next.files.is_empty() {
            "only one of them has File"
        } else if first.kind.is_some() != next.kind.is_some() {
            "only one of them has Type"
        } else if first.files.is_empty() && first.kind.is_none() {
            "neither has File or Type to tell them apart"
        } else {
            continue;
        };
        let other = first.line.record.head.place();
        let message = format!("this line and {other} both describe {name}, and {cause}");
        return Err(next.line.record.head.error(Code::GresConflict, message));
    }
    Ok(())
}

fn take<'a>(declared: Declared<'a>, mut offered: Vec<GresEntry<'a>>) -> Resource<'a> {
    let mut wants: Vec<_> =
        declared.types.iter().map(|&(kind, count)| (Some(kind), count)).collect();
    if wants.is_empty() {
        wants.push((None, declared.count));
    }
    let (mut supplied, mut implied) = (Vec::new(), Vec::new());
    for (kind, mut wanted) in wants {
        let matches = |gres_entry: &GresEntry| {
            kind.is_none_or(|kind| {
                gres_entry.kind.is_some_and(|own| own.eq_ignore_ascii_case(kind))
            })
        };
        while let Some(at) = offered.iter().position(matches).filter(|_| wanted > 0) {
            let mut gres_entry = offered.remove(at);
            gres_entry.kind = gres_entry.kind.filter(|_| kind.is_some());
            if gres_entry.count > wanted {
                gres_entry.count = wanted;
                gres_entry.files.truncate(usize::try_from(wanted).unwrap_or(usize::MAX));
            }
            wanted -= gres_entry.count;
            // slurmd takes a name in any case, and the controller drops what isn't spelled its way.
            supplied.extend((gres_entry.name == declared.name).then_some(gres_entry));
        }
        implied.extend((wanted > 0).then_some((kind, wanted)));
    }
    if declared.name == "gpu" {
        supplied.retain(|gres_entry| !gres_entry.files.is_empty());
        implied.clear();
    }
    Resource { declared, supplied, implied }
}

fn check_distinct_files(resource: &Resource) -> Result<(), Diagnostic> {
    let mut seen = HashSet::new();
    for gres_entry in resource.supplied.iter().filter(|gres_entry| !gres_entry.is_multiple) {
        if let Some(file) =
            gres_entry.files.iter().find(|file| !file.is_empty() && !seen.insert(*file))
        {
            let message = format!("{file} is listed twice for {}", gres_entry.name);
            return Err(gres_entry
                .line
                .record
                .entry_to_mark(&["File", "Files"])
                .error(Code::GresConflict, message));
        }
    }
    Ok(())
}

/// Spreads `mps` or `shard` over the GPUs. What lands on no GPU is dropped.
fn share(node: &Node, shared: &mut Resource, gpu: Option<&Resource>) -> Result<(), Diagnostic> {
    let gpus = gpu.iter().flat_map(|gpu| &gpu.supplied);
    let mut free: HashSet<&String> = gpus.flat_map(|gres_entry| &gres_entry.files).collect();
    let on_files = shared.supplied.iter().filter(|gres_entry| !gres_entry.files.is_empty()).count();
    let records = shared.supplied.len() + shared.implied.len();
    let cause = if records > 0 && free.is_empty() {
        "needs a gpu with a File to be shared"
    } else if records > 1 && on_files < records {
        "has a smaller Count in gres.conf than in slurm.conf; make them equal"
    } else {
        for gres_entry in
            shared.supplied.iter_mut().filter(|gres_entry| !gres_entry.files.is_empty())
        {
            let each = gres_entry.count / gres_entry.files.len() as u64;
            gres_entry.count =
                each * gres_entry.files.iter().filter(|file| free.remove(file)).count() as u64;
        }
        return Ok(());
    };
    let message = format!("{} {cause}", shared.declared.name);
    Err(node.line.record.entry_to_mark(&["Gres"]).error(Code::GresConflict, message))
}
