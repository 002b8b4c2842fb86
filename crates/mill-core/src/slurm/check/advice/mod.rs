//! What Slurm lets pass, and the user should still hear.

pub mod cpus;
pub mod gpus;
pub mod memory;

use crate::diagnostic::{Code, Diagnostic};
use crate::slurm::Machine;
use crate::slurm::config::gres::Declared;
use crate::slurm::config::initial_state::InitialState;
use crate::slurm::config::node::Node;

pub fn all(node: &Node, machine: &Machine) -> Vec<Diagnostic> {
    let mut diagnostics = gpus::advise(node, machine);
    diagnostics.extend(ignored_gres(node));
    diagnostics.extend(cpus::replaced(node));
    diagnostics.extend(cpus::advise(node, machine));
    diagnostics.extend(memory::advise(node, machine));
    diagnostics.extend(InitialState::of(node).held_by.map(|line| {
        let message = format!("this keeps {} out of service until someone resumes it", node.name);
        line.entry_to_mark(&["State"]).note(Code::OutOfService, message)
    }));
    diagnostics
}

/// Items of `Gres=` that Slurm drops, so that no job can ask for them.
pub fn ignored_gres(node: &Node) -> Vec<Diagnostic> {
    let entry = node.line.record.entry_to_mark(&["Gres"]);
    let about = |Declared { name, bad_count, .. }| {
        if !node.config.enables_gres(name) {
            let message = format!(
                "Slurm drops the GRES {name}, and refuses jobs that ask for it; add it to GresTypes"
            );
            return Some(entry.warning(Code::GresNotEnabled, message));
        }
        let item = bad_count?;
        let message =
            format!("Slurm takes the end of `{item}` for a count, and drops it; write {item}:1");
        Some(entry.warning(Code::GresBadCount, message))
    };
    Declared::on(node.line).into_iter().filter_map(about).collect()
}
