//! What Slurm lets pass, and the user should still hear.

pub mod cpus;
pub mod gpus;
pub mod memory;

use super::Machine;
use super::gres::Declared;
use super::node::Node;
use super::start::Start;
use crate::diagnostic::Remark;

pub fn all(node: &Node, machine: &Machine) -> Vec<Remark> {
    let mut remarks = gpus::advise(node, machine);
    remarks.extend(ignored_gres(node));
    remarks.extend(cpus::replaced(node));
    remarks.extend(cpus::advise(node, machine));
    remarks.extend(memory::advise(node, machine));
    remarks.extend(Start::of(node).held_by.map(|line| {
        let message = format!("this keeps {} out of service until someone resumes it", node.name);
        line.blame(&["State"]).note("out-of-service", message)
    }));
    remarks
}

/// Items of `Gres=` that Slurm drops, so that no job can ask for them.
pub fn ignored_gres(node: &Node) -> Vec<Remark> {
    let entry = node.line.record.blame(&["Gres"]);
    let about = |Declared { name, bad_count, .. }| {
        if !node.config.enables_gres(name) {
            let message = format!(
                "Slurm drops the GRES {name}, and refuses jobs that ask for it; add it to GresTypes"
            );
            return Some(entry.warning("gres-not-enabled", message));
        }
        let item = bad_count?;
        let message =
            format!("Slurm takes the end of `{item}` for a count, and drops it; write {item}:1");
        Some(entry.warning("gres-bad-count", message))
    };
    Declared::on(node.line).into_iter().filter_map(about).collect()
}
