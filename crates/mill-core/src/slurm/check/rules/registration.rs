//! What slurmd reports for a node, and what the controller makes of it.

use crate::diagnostic::{Code, Diagnostic};
use crate::formats::verdict::SlurmDecision;
use crate::slurm::Machine;
use crate::slurm::check::gres;
use crate::slurm::config::gres::GresEntries;
use crate::slurm::config::initial_state::InitialState;
use crate::slurm::config::node::Node;
use crate::slurm::config::shape::{self, Shape};
use crate::slurm::syntax::Entry;
use crate::slurm::syntax::number::leading_float;

#[derive(Debug, Default)]
pub struct Registration {
    pub diagnostics: Vec<Diagnostic>,
    /// The parts of Slurm's Reason, in its order.
    reasons: Vec<String>,
    exits: bool,
    is_refused: bool,
    is_in_doubt: bool,
}

impl Registration {
    pub fn of(node: &Node, machine: &Machine) -> Self {
        let mut this = Self::default();
        if let Err(diagnostic) = this.gres(node, machine) {
            this.exits = true;
            this.diagnostics.push(diagnostic);
        }
        if !has_overrides(node) {
            this.cpus(node, machine);
            this.memory(node, machine);
            this.tmp_disk(node, machine);
        }
        // A Reason in the config usually hides Slurm's own.
        let start = InitialState::of(node);
        let version = node.config.version();
        let stands = match start.held_by {
            Some(_) => !version.replaces_reason_of_held_node(),
            None => {
                start.reason.is_some() && (!start.is_cloud || version.keeps_reason_of_cloud_node())
            }
        };
        if stands {
            this.reasons = start.reason.into_iter().map(String::from).collect();
        }
        this
    }

    pub fn outcome(&self) -> SlurmDecision {
        match self {
            Self { exits: true, .. } => SlurmDecision::WillNotStart,
            Self { is_in_doubt: true, .. } => SlurmDecision::Unknown,
            Self { is_refused: true, .. } => SlurmDecision::Drains,
            _ => SlurmDecision::Accepts,
        }
    }

    pub fn reason(&self) -> Option<String> {
        (self.outcome() == SlurmDecision::Drains && !self.reasons.is_empty())
            .then(|| self.reasons.join(", "))
    }

    fn refuse(&mut self, reason: Option<String>, diagnostic: Diagnostic) {
        self.is_refused = true;
        self.reasons.extend(reason);
        self.diagnostics.push(diagnostic);
    }

    fn doubt(&mut self, entry: &Entry, why: String) {
        self.is_in_doubt = true;
        self.diagnostics.push(entry.note(Code::CannotPredict, why));
    }

    fn gres(&mut self, node: &Node, machine: &Machine) -> Result<(), Diagnostic> {
        let gres_entries = GresEntries::of(node)?;
        for gres_entry in &gres_entries.lines {
            let Some(entry) = gres_entry.line.file_entry() else { continue };
            let having =
                |answer| gres_entry.files.iter().find(|file| machine.has_file(file) == answer);
            if let Some(file) = having(Some(false)) {
                let message = format!(
                    "{} has no {file}; slurmd waits 20 s for it, exits, and never registers",
                    machine.label
                );
                return Err(entry.error(Code::DeviceMissing, message));
            } else if let Some(file) = having(None) {
                self.doubt(
                    entry,
                    format!("slurmd exits unless {file} exists, which only the node can tell"),
                );
            }
        }
        let resources = gres::merge(node, &gres_entries)?;
        if let Some(entry) =
            gres_entries.autodetect.filter(|_| resources.iter().any(|r| r.declared.name == "gpu"))
        {
            let why = "what AutoDetect finds depends on how Slurm was built; \
                       `slurmd -G` on the node tells";
            self.doubt(entry, why.into());
        } else if let Some(rejection) =
            gres::rejection(node, &resources, reported_shape(node, machine))
        {
            self.refuse(rejection.reason, rejection.diagnostic);
        }
        Ok(())
    }

    fn cpus(&mut self, node: &Node, machine: &Machine) {
        let (declared, real) = (node.line.shape(), Shape::of(machine.hardware));
        if real.cpus >= declared.cpus {
            return;
        }
        let mut message = format!(
            "the line declares {} CPUs ({declared}), but {} has {} ({real})",
            declared.cpus, machine.label, real.cpus
        );
        if real.threads_per_core > 1
            && declared.cores() == real.cpus
            && declared.threads_per_core > 1
        {
            message += "; a vCPU is a thread, not a core";
        }
        self.reasons.extend(
            (real.threads() < declared.threads()).then(|| "Low socket*core*thread count".into()),
        );
        let diagnostic = node.line.record.entry_to_mark(shape::KEYS).error(Code::CpusLow, message);
        self.refuse(Some("Low CPUs".into()), diagnostic);
    }

    fn memory(&mut self, node: &Node, machine: &Machine) {
        let (declared, real) = (node.line.memory_mib(), machine.hardware.memory_mib);
        if !is_memory_low(node, real) {
            return;
        }
        let percent = memory_percent(node);
        let message = format!(
            "RealMemory is {declared} MiB, but {} has {real}, and Slurm wants {percent}% of it",
            machine.label
        );
        self.refuse(
            Some(format!(
                "Low RealMemory (reported:{real} < {percent:.2}% of configured:{declared})"
            )),
            node.line.record.entry_to_mark(&["RealMemory"]).error(Code::MemoryLow, message),
        );
    }

    fn tmp_disk(&mut self, node: &Node, machine: &Machine) {
        let (declared, entry) =
            (node.line.tmp_disk_mib(), node.line.record.entry_to_mark(&["TmpDisk"]));
        if declared == 0 {
            return;
        }
        let path = tmp_path(node);
        match machine.file_system_mib(&path) {
            Some(real) if real >= declared => {}
            Some(real) => {
                let message = format!("TmpDisk is {declared} MiB, but {path} holds {real} in all");
                self.refuse(Some("Low TmpDisk".into()), entry.error(Code::TmpDiskLow, message));
            }
            None => self.doubt(
                entry,
                format!(
                    "the node drains if {path} holds under {declared} MiB, and its size isn't known"
                ),
            ),
        }
    }
}

pub fn has_overrides(node: &Node) -> bool {
    node.config.option("SlurmdParameters", "config_override").is_some()
}

/// The share of `RealMemory` that the machine must have.
fn memory_percent(node: &Node) -> f64 {
    let set = node.config.option("SlurmctldParameters", "node_reg_mem_percent=").map(leading_float);
    set.filter(|&percent| percent != -1.0).unwrap_or(if node.is_cloud() { 90.0 } else { 100.0 })
}

/// In floating point and in Slurm's order of operations, so that the boundary falls where its does.
pub fn is_memory_low(node: &Node, real_mib: u64) -> bool {
    let declared = node.line.memory_mib();
    let share = real_mib as f64 / declared as f64 * 100.0;
    declared > 0 && share < memory_percent(node) && !has_overrides(node)
}

pub fn tmp_path(node: &Node) -> String {
    node.config.value("TmpFS").unwrap_or("/tmp").replace("%n", &node.name).replace("%h", &node.name)
}

/// slurmd repeats the config, unless that overstates the CPUs or only misplaces the sockets.
fn reported_shape(node: &Node, machine: &Machine) -> Shape {
    let (declared, real) = (node.line.shape(), Shape::of(machine.hardware));
    let is_flat = declared.sockets == real.cpus && declared.threads() == real.cpus;
    let counts_cores = node.config.select_type().contains("cons_");
    if has_overrides(node) || is_flat {
        declared
    } else if real.cpus < declared.cpus {
        real
    } else if counts_cores && real.cores() == declared.cores() {
        Shape { sockets: real.sockets, cores_per_socket: real.cores_per_socket, ..declared }
    } else {
        declared
    }
}
