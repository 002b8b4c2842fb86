//! CPUs that go unused, or are described wrongly.

use crate::diagnostic::{Code, Diagnostic};
use crate::slurm::Machine;
use crate::slurm::check::rules::registration::has_overrides;
use crate::slurm::config::node::Node;
use crate::slurm::config::shape::{self, Shape, written_cpus};

pub fn replaced(node: &Node) -> Option<Diagnostic> {
    let shape = node.line.shape();
    let written = written_cpus(&node.line.record).filter(|&cpus| cpus != shape.cpus)?;
    let message = format!(
        "Slurm replaces CPUs={written} with {}, because it is no count of sockets, cores or \
         threads in {shape}",
        shape.cpus
    );
    Some(node.line.record.entry_to_mark(&["CPUs", "Procs"]).warning(Code::CpusReplaced, message))
}

pub fn advise(node: &Node, machine: &Machine) -> Option<Diagnostic> {
    let (declared, real) = (node.line.shape(), Shape::of(machine.hardware));
    let (entry, label) = (node.line.record.entry_to_mark(shape::KEYS), machine.label);
    // These options make slurmd count sockets in a way that the hardware facts don't show.
    let recounts_sockets = node.config.option("SlurmdParameters", "_as_socket").is_some();
    let is_alike = (declared.cores(), declared.threads_per_core)
        == (real.cores(), real.threads_per_core)
        && (declared.sockets == real.sockets || recounts_sockets);

    if declared.cpus > real.cpus {
        let message = format!(
            "the line declares {} CPUs and {label} has {}; config_overrides lets jobs crowd onto them",
            declared.cpus, real.cpus
        );
        has_overrides(node).then(|| entry.warning(Code::CpusOvercommitted, message))
    } else if declared.cpus < real.cpus {
        let mut message =
            format!("Slurm offers {} of the {} vCPUs that {label} has", declared.cpus, real.cpus);
        if real.threads_per_core > 1 {
            message +=
                &format!(" ({real}). A vCPU is a thread, and --cpus-per-task counts declared CPUs");
        }
        message += &format!(", so --cpus-per-task={} is refused", declared.cpus + 1);
        // The whole shape with CPUs set to its cores is Slurm's documented way to schedule cores.
        let is_deliberate = is_alike && declared.cpus == real.cores() && declared.cpus > 1;
        Some(match is_deliberate {
            true => entry.note(Code::CpusAreCores, message),
            false => entry.warning(Code::CpusUnused, message),
        })
    } else {
        let message = format!(
            "Slurm takes the shape to be {declared}, but {label} has {real}, so tasks may be bound \
             to the wrong CPUs or share a core"
        );
        // With some threads offline no shape describes the machine.
        (!is_alike && real.threads() == real.cpus).then(|| entry.warning(Code::CpuShape, message))
    }
}
