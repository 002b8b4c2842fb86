//! GPUs that are promised but not there, or there but not offered.

use crate::diagnostic::{Code, Diagnostic};
use crate::formats::hardware::Gpu;
use crate::slurm::Machine;
use crate::slurm::config::gres::Declared;
use crate::slurm::config::gres::gpus::{self, model_in};
use crate::slurm::config::node::Node;

pub fn advise(node: &Node, machine: &Machine) -> Vec<Diagnostic> {
    let (entry, label) = (node.line.record.entry_to_mark(&["Gres"]), machine.label);
    let (declared, real) = (gpus::declared(node).unwrap_or_default(), &machine.hardware.gpus);
    let (wanted, present) = (declared.cards(), real.len() as u64);
    let usable = real.iter().filter(|gpu| gpu.is_usable()).count() as u64;
    let promise = format!("Gres declares {} as {}", count(wanted), declared.name);

    let mut diagnostics = Vec::new();
    if present < wanted {
        let message = format!(
            "{promise}, but {label} has {}, so GPU jobs would fail; attach more, or declare fewer",
            count(present)
        );
        diagnostics.push(entry.error(Code::GpuMissing, message));
    } else if let Some(gpu) = real.iter().find(|gpu| !gpu.is_usable()).filter(|_| usable < wanted) {
        let cause = match &gpu.driver {
            Some(_) if gpu.has_driver() => {
                "the NVIDIA driver has made no /dev/nvidiaN for it".into()
            }
            Some(other) => format!("{other} drives it, not the NVIDIA driver"),
            None => "it has no NVIDIA driver".into(),
        };
        let message = format!("{promise}, but {label} has one that jobs can't use: {cause}");
        diagnostics.push(entry.error(Code::GpuNoDriver, message));
    } else if present > wanted && !declared.is_sliced() {
        let message = format!("{label} has {}, but Gres offers {wanted} to jobs", count(present));
        diagnostics.push(entry.warning(Code::GpuUnused, message));
    }
    if let Some((promised, found)) = wrong_model(&declared, real) {
        let message = format!("Gres declares a {promised}, but {label} has a {found}");
        diagnostics.push(entry.warning(Code::GpuModel, message));
    }
    diagnostics
}

fn count(gpus: u64) -> String {
    match gpus {
        0 => "no GPU".into(),
        1 => "1 GPU".into(),
        _ => format!("{gpus} GPUs"),
    }
}

/// A known model that is declared and that no GPU is, with what is there instead.
fn wrong_model<'a>(declared: &Declared, real: &'a [Gpu]) -> Option<(&'static str, &'a str)> {
    // A name without a number, such as `Unknown` or `tesla`, rules nothing out.
    let named =
        |gpu: &'a Gpu| gpu.model.as_deref().filter(|m| m.contains(|c: char| c.is_ascii_digit()));
    let models: Vec<&str> = real.iter().map(named).collect::<Option<_>>()?;
    let names = declared.types.iter().map(|(kind, _)| *kind).chain([declared.name]);
    let is_absent = |promised: &&str| !models.iter().any(|model| model_in(model) == Some(promised));
    Some((names.filter_map(model_in).find(is_absent)?, *models.first()?))
}
