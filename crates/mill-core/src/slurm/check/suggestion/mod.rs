//! The lines that describe a machine truly, and that Slurm accepts.

mod gres;

use crate::diagnostic::{Code, Diagnostic, Severity};
use crate::formats::verdict::Suggestion;
use crate::slurm::check::advice::memory::with_headroom;
use crate::slurm::check::rules::registration::tmp_path;
use crate::slurm::config::node::Node;
use crate::slurm::config::shape::{self, Shape};
use crate::slurm::syntax::{Entry, Record};
use crate::slurm::{Config, Machine};

const MAY_BE_ABOUT_GRES: &[Code] = &[
    Code::BadDefault,
    Code::BadHostlist,
    Code::BadTopology,
    Code::BadValue,
    Code::DeviceMissing,
    Code::GpuMissing,
    Code::GpuModel,
    Code::GpuNoDriver,
    Code::GpuUnused,
    Code::GresBadCount,
    Code::GresConflict,
    Code::GresCores,
    Code::GresLinks,
    Code::GresLow,
    Code::GresNotEnabled,
    Code::GresType,
    Code::GresUncovered,
];

/// Rewrites the line of `node`, if anything in `diagnostics` calls for it.
pub fn fix(node: &Node, machine: &Machine, diagnostics: &[Diagnostic]) -> Suggestion {
    let has = |code: Code| diagnostics.iter().any(|diagnostic| diagnostic.code == code);
    // No line supplies a driver, or adds to GresTypes.
    let is_beyond_us = |code: &Code| {
        [Code::GpuNoDriver, Code::GresNotEnabled].contains(code)
            || (*code == Code::DeviceMissing && has(Code::GpuNoDriver))
    };
    let mut faults =
        diagnostics.iter().filter(|r| r.severity != Severity::Note && !is_beyond_us(&r.code));
    let is_refused = gres::has_refused_line(node);
    if !is_refused && !node.line.record.is_garbled && faults.clone().next().is_none() {
        return Suggestion::default();
    }
    let is_about_gres = |fault: &Diagnostic| MAY_BE_ABOUT_GRES.contains(&fault.code);
    // A wrong socket size makes the controller skip a cloud node's Cores, which the right one won't.
    let may_hide_fault = node.is_cloud()
        && node.line.value("RestrictedCoresPerGPU").is_some()
        && node.line.shape().cores_per_socket != Shape::of(machine.hardware).cores_per_socket;
    let touches_gres = is_refused || may_hide_fault || faults.any(is_about_gres);
    let gres = if touches_gres { gres::fix(node, machine) } else { gres::Fixed::default() };

    let record = &node.line.record;
    let mut words = vec![record.head.escaped()];
    words.extend(cpu_words(Some(record), machine, has(Code::CpusAreCores)));
    words.push(format!("RealMemory={}", with_headroom(machine.hardware.memory_mib)));

    let mut changes = Vec::new();
    changes.extend(gres.value.map(|value| ("Gres", value)));
    if let Some(real) = machine.file_system_mib(&tmp_path(node)).filter(|_| has(Code::TmpDiskLow)) {
        changes.push(("TmpDisk", with_headroom(real).min(real).to_string()));
    }
    if touches_gres && record.entry("RestrictedCoresPerGPU").is_some() {
        changes.push(("RestrictedCoresPerGPU", String::new()));
    }
    for (key, value) in &changes {
        // Leaving a key out would bring the default back.
        match (value.is_empty(), record.inherited(key)) {
            (false, _) => words.push(format!("{key}={value}")),
            (true, Some(_)) => words.push(format!("{key}=\"\"")),
            (true, None) => {}
        }
    }
    let is_rewritten = |key| {
        shape::KEYS.contains(&key) || key == "RealMemory" || changes.iter().any(|c| c.0 == key)
    };
    words.extend(record.own.iter().filter(|entry| !is_rewritten(entry.key)).map(Entry::escaped));
    Suggestion {
        slurm_conf: Some(words.join(" ")),
        gres_conf: gres.lines,
        included_file: included_file(node.config, record),
    }
}

/// A line for a host that has none, to go after the last node line.
pub fn add(config: &Config, name: &str, machine: &Machine) -> Suggestion {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
    if name.is_empty() || !name.bytes().all(is_plain) {
        return Suggestion::default();
    }
    let last = config.node_lines.last().map(|line| &line.record);
    let mut words = vec![format!("NodeName={name}")];
    words.extend(cpu_words(last, machine, false));
    words.push(format!("RealMemory={}", with_headroom(machine.hardware.memory_mib)));
    let inherited = ["Gres", "TmpDisk"]
        .into_iter()
        .filter(|key| last.is_some_and(|l| l.inherited(key).is_some()));
    words.extend(inherited.map(|key| format!("{key}=\"\"")));
    Suggestion {
        slurm_conf: Some(words.join(" ")),
        gres_conf: None,
        included_file: last.and_then(|last| included_file(config, last)),
    }
}

fn included_file(config: &Config, line: &Record) -> Option<String> {
    let (main, _) = config.sources().next()?;
    (line.head.file() != main).then(|| line.head.file().into())
}

/// The machine's shape, in keys that none of the defaults of `line` can outrank.
fn cpu_words(line: Option<&Record>, machine: &Machine, counts_cores: bool) -> Vec<String> {
    let mut real = Shape::of(machine.hardware);
    if real.threads() != real.cpus {
        real = Shape { sockets: 1, cores_per_socket: real.cpus, threads_per_core: 1, ..real };
    }
    let inherits = |key| line.is_some_and(|line| line.inherited(key).is_some());
    let mut words = Vec::new();
    if counts_cores {
        words.push(format!("CPUs={}", real.cores()));
    } else if inherits("CPUs") || inherits("Procs") {
        words.push(format!("CPUs={}", real.cpus));
    }
    if inherits("Boards") {
        words.push("Boards=1".into());
    }
    let sockets = if inherits("SocketsPerBoard") { "SocketsPerBoard=" } else { "Sockets=" };
    words.push(real.to_string().replace("Sockets=", sockets));
    words
}
