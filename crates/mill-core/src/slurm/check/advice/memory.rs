//! Memory that is promised twice, cut too fine, or left unused.

use crate::diagnostic::{Code, Diagnostic};
use crate::slurm::Machine;
use crate::slurm::check::rules::registration::is_memory_low;
use crate::slurm::config::node::Node;

/// The `RealMemory` to suggest. What the kernel reports moves a little with each kernel and host.
pub fn with_headroom(real_mib: u64) -> u64 {
    (real_mib - real_mib.div_ceil(100)).max(1)
}

pub fn advise(node: &Node, machine: &Machine) -> Option<Diagnostic> {
    let (declared, real) = (node.line.memory_mib(), machine.hardware.memory_mib);
    let (entry, label) = (node.line.record.entry_to_mark(&["RealMemory"]), machine.label);
    if is_memory_low(node, real) {
        None
    } else if declared > real {
        let message = format!(
            "RealMemory is {declared} MiB, but {label} has {real}; Slurm lets that pass, and a job \
             that uses its full share runs out of memory"
        );
        Some(entry.warning(Code::MemoryOvercommitted, message))
    } else if real - declared < real / 1000 {
        let message = format!(
            "RealMemory is {declared} MiB of {real}, which leaves no headroom; another kernel or \
             host may report a little less"
        );
        Some(entry.warning(Code::MemoryNoHeadroom, message))
    } else {
        unused(node, real, label)
    }
}

pub fn unused(node: &Node, real: u64, label: &str) -> Option<Diagnostic> {
    let (declared, entry) =
        (node.line.memory_mib(), node.line.record.entry_to_mark(&["RealMemory"]));
    // Sites hold back a tenth for the system, and small machines need a few hundred MiB.
    if real.saturating_sub(declared) <= (real / 100 * 15).max(512) {
        return None;
    }
    let message = match entry.key {
        "RealMemory" => format!("jobs can use only {declared} of the {real} MiB that {label} has"),
        _ => format!("without RealMemory Slurm offers 1 of the {real} MiB that {label} has"),
    };
    Some(entry.warning(Code::MemoryUnused, message))
}
