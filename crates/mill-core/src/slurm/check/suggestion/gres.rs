//! The `Gres=` value and the gres.conf lines that fit a machine's GPUs.

use crate::formats::hardware::Gpu;
use crate::slurm::Machine;
use crate::slurm::check::gres::{merge, rejection};
use crate::slurm::config::cores;
use crate::slurm::config::gres::gpus::{self, model_in};
use crate::slurm::config::gres::{Declared, GresEntries, GresLine, is_shared};
use crate::slurm::config::node::Node;
use crate::slurm::config::shape::Shape;
use crate::slurm::syntax::Entry;

/// `None` is "leave it as it is".
#[derive(Default)]
pub struct Fixed {
    pub value: Option<String>,
    pub lines: Option<String>,
}

pub fn fix(node: &Node, machine: &Machine) -> Fixed {
    // A GPU without a driver has no file to name. It stays only if the line counts on it already.
    let mut real = machine.hardware.gpus.clone();
    if real.iter().filter(|gpu| gpu.is_usable()).count() as u64 >= node.declared_gpus() {
        real.retain(Gpu::is_usable);
    }
    let mut promised = gpus::all(node);
    let enabled = |name: &str| node.config.enables_gres(name);
    if promised.is_empty() {
        let mut gres = Declared::default();
        gres.name = if enabled("cuda") && !enabled("gpu") { "cuda" } else { "gpu" };
        promised.push(gres);
    }
    let is_gpu = |name: &str| promised.iter().any(|gres| gres.name.eq_ignore_ascii_case(name));
    let applicable = || node.config.gres_lines.iter().filter(|line| line.applies_to(&node.name));
    let nodes = node.line.record.head.escaped();

    let (mut items, mut lines) = (Vec::new(), Vec::new());
    for gres in promised.iter().filter(|_| !real.is_empty()) {
        let name = gres.name;
        // Other names work as plain counts, and stay so unless they already had files.
        let needs_files = name == "gpu"
            || applicable().any(|line| line.name() == Some(name) && line.file_entry().is_some());
        for (kind, files) in by_type(gres, &real) {
            let (infix, key) =
                kind.map(|k| (format!(":{k}"), format!(" Type={k}"))).unwrap_or_default();
            items.push(format!("{name}{infix}:{}", files.len()));
            lines.extend(
                needs_files.then(|| format!("{nodes} Name={name}{key} File={}", list(&files))),
            );
        }
    }
    let can_share = !real.is_empty() && is_gpu("gpu");
    for gres in Declared::on(node.line).iter().filter(|gres| !is_gpu(gres.name)) {
        if can_share || !is_shared(gres.name) {
            items.extend(kept_items(node, gres));
        }
    }

    let is_sound = !has_refused_line(node) && is_sound(node, machine);
    let is_other =
        |line: &&GresLine| line.name().is_some_and(|name| !is_gpu(name) && !is_shared(name));
    let value = items.join(",");
    let is_same = value == node.line.value("Gres").unwrap_or_default();
    let had_gpu_lines = applicable().any(|line| line.name().is_some() && !is_other(&line));
    let needs_lines = !is_sound || (!is_same && (had_gpu_lines || !lines.is_empty()));
    // Slurm counts a resource other than gpu without any line, so a faulty one can simply go.
    let others = applicable().filter(is_other).filter(|line| is_harmless(line, node, machine));
    let mut others: Vec<_> = others.collect();
    if !is_sound {
        let names: Vec<_> = others.iter().map(|line| line.name()).collect();
        others.retain(|line| names.iter().filter(|name| **name == line.name()).count() == 1);
    }
    lines.extend(others.into_iter().map(|line| rewritten(line, &nodes)));
    if lines.is_empty() {
        lines.push(format!("# No line for {nodes}"));
    }
    Fixed { value: (!is_same).then_some(value), lines: needs_lines.then(|| lines.join("\n")) }
}

/// Whether the daemons trip over a line of gres.conf that applies to `node`.
pub fn has_refused_line(node: &Node) -> bool {
    let errors = || node.config.daemon_problems().iter().filter(|problem| problem.is_error());
    let mut lines = node.config.gres_lines.iter().filter(|line| line.name().is_some());
    errors().next().is_some()
        && lines.any(|line| {
            line.applies_to(&node.name) && errors().any(|e| line.record.head.shares_line(e))
        })
}

/// Whether gres.conf, as it is, gets this node past Slurm.
fn is_sound(node: &Node, machine: &Machine) -> bool {
    let Ok(gres_entries) = GresEntries::of(node) else { return false };
    let mut files = gres_entries.lines.iter().flat_map(|gres_entry| &gres_entry.files);
    let passes = |all: Vec<_>| rejection(node, &all, Shape::of(machine.hardware)).is_none();
    files.all(|file| machine.has_file(file) != Some(false))
        && merge(node, &gres_entries).is_ok_and(passes)
}

fn is_harmless(line: &GresLine, node: &Node, machine: &Machine) -> bool {
    let gres_entry = line.gres_entry(node.config.version());
    gres_entry.is_ok_and(|gres_entry| {
        gres_entry.files.iter().all(|file| machine.has_file(file) != Some(false))
    })
}

fn rewritten(line: &GresLine, nodes: &str) -> String {
    let name = line.nodes.is_none().then_some(&line.record.head);
    let pairs = name.into_iter().chain(&line.record.own).map(Entry::escaped);
    std::iter::once(nodes.to_owned()).chain(pairs).collect::<Vec<_>>().join(" ")
}

/// The items of a GRES that is no GPU, as written unless Slurm can't take them so.
fn kept_items(node: &Node, gres: &Declared) -> Vec<String> {
    if gres.mixes_typed_and_untyped() {
        return vec![format!("{}:{}", gres.name, gres.count)];
    }
    let items = node.line.value("Gres").unwrap_or_default().split(',');
    let own = items.filter(|item| item.split(':').next() == Some(gres.name));
    own.map(|item| if gres.bad_count == Some(item) { format!("{item}:1") } else { item.into() })
        .collect()
}

/// The device files under each type. A declared type stays unless it names another model.
fn by_type<'a>(gres: &Declared<'a>, real: &[Gpu]) -> Vec<(Option<&'a str>, Vec<String>)> {
    let kinds = || gres.types.iter().map(|(kind, _)| *kind);
    let mut groups: Vec<(Option<&str>, Vec<String>)> = Vec::new();
    for (index, gpu) in real.iter().enumerate() {
        let model = gpu.model.as_deref().and_then(model_in);
        let kind = kinds().find(|kind| model.is_some() && model_in(kind) == model).or_else(|| {
            let first = kinds().next()?;
            Some(model.filter(|_| model_in(first).is_some()).unwrap_or(first))
        });
        let file = gpu.device_file.clone().unwrap_or_else(|| format!("/dev/nvidia{index}"));
        match groups.iter_mut().find(|(known, _)| *known == kind) {
            Some((_, files)) => files.push(file),
            None => groups.push((kind, vec![file])),
        }
    }
    groups
}

fn list(files: &[String]) -> String {
    let number = |file: &String| file.strip_prefix("/dev/nvidia")?.parse::<u64>().ok();
    match files.iter().map(number).collect() {
        Some(numbers) if files.len() > 1 => {
            format!("/dev/nvidia[{}]", cores::format(&numbers))
        }
        _ => files.join(","),
    }
}
