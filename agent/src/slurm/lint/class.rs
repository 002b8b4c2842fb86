//! Holds a node line against the machine that its class would order.

use crate::model::finding::{Finding, Severity};
use crate::model::hardware::{FORMAT, Gpu, Hardware};
use crate::model::machine_type::MachineType;
use crate::slurm::advice::{self, memory};
use crate::slurm::gclass::NodeClass;
use crate::slurm::node::Node;
use crate::slurm::rules::registration::{Registration, is_memory_low};
use crate::slurm::shape::Shape;
use crate::slurm::{Lookups, Machine, Remark};

/// More than any machine takes, and a bound on what a typo can cost.
const MAX_GPUS: u32 = 64;

pub fn compare(node: &Node, class: &NodeClass) -> Vec<Remark> {
    let Some(flag) = class.flag("machine-type") else { return Vec::new() };
    let label = format!("{} ({})", flag.value, class.file);
    let Some(size) = MachineType::from_name(&flag.value) else {
        let message =
            format!("the name {} doesn't give a size to compare node lines with", flag.value);
        return vec![
            Finding::note("class-size-unknown", message).at(&class.file, flag.line).into(),
        ];
    };
    let gpus = match gpus(class, &size) {
        Ok(gpus) => gpus,
        Err(finding) => return vec![finding.into()],
    };
    let hardware = hardware(node, class, &size, gpus);
    let machine = Machine { hardware: &hardware, label: &label, lookups: Lookups::NONE };

    let mut remarks = Registration::of(node, &machine).remarks;
    remarks.retain(|remark| ["cpus-low", "device-missing"].contains(&remark.code.as_str()));
    remarks.extend(advice::cpus::advise(node, &machine));
    remarks.extend(advice::gpus::advise(node, &machine));
    remarks.extend(about_memory(node, &size, &label));
    remarks
}

fn hardware(node: &Node, class: &NodeClass, size: &MachineType, gpus: Vec<Gpu>) -> Hardware {
    let number = |flag| class.flag(flag)?.value.parse::<u32>().ok().filter(|&number| number > 0);
    let threads = number("threads-per-core").unwrap_or(u32::MAX).min(size.threads_per_core);
    let cores =
        (size.vcpus / size.threads_per_core).min(number("visible-core-count").unwrap_or(u32::MAX));
    // The name doesn't give the sockets, so the line is believed where it can be right.
    let Shape { sockets, .. } = node.line.shape();
    let sockets =
        u32::try_from(sockets).ok().filter(|&n| n <= 4 && cores.is_multiple_of(n)).unwrap_or(1);
    let controls = ["/dev/nvidiactl", "/dev/nvidia-uvm"].map(String::from);
    Hardware {
        format: FORMAT,
        memory_mib: size.usable_memory_mib(),
        cpus: cores * threads,
        sockets,
        cores_per_socket: cores / sockets,
        threads_per_core: threads,
        tmp_disk_mib: None,
        device_files: if gpus.is_empty() { Vec::new() } else { controls.into() },
        gpus,
    }
}

fn gpus(class: &NodeClass, size: &MachineType) -> Result<Vec<Gpu>, Finding> {
    let (model, count) = match class.flag("accelerator").filter(|flag| !flag.value.is_empty()) {
        None => size.gpus.unwrap_or(("", 0)),
        Some(flag) => {
            let count = flag.field("count").map_or(Some(1), |count| count.parse().ok());
            flag.field("type").zip(count.filter(|&count| count <= MAX_GPUS)).ok_or_else(|| {
                let message = "--accelerator takes type=NAME,count=NUMBER";
                Finding::error("class-syntax", message).at(&class.file, flag.line)
            })?
        }
    };
    let gpu = |index| Gpu {
        model: Some(model.into()),
        driver: Some("nvidia".into()),
        device_file: Some(format!("/dev/nvidia{index}")),
        ..Gpu::default()
    };
    Ok((0..count).map(gpu).collect())
}

/// The kernel's share is an estimate, so only what fails by a clear margin is an error.
fn about_memory(node: &Node, size: &MachineType, label: &str) -> Option<Remark> {
    let (declared, likely) = (node.line.memory_mib(), size.usable_memory_mib());
    let (severity, code, effect) = if is_memory_low(node, likely + likely / 200) {
        (Severity::Error, "memory-low", "Slurm will drain the node")
    } else if is_memory_low(node, likely) {
        (Severity::Warning, "memory-low", "Slurm may drain the node")
    } else if declared > likely {
        (Severity::Warning, "memory-overcommitted", "jobs may run out of memory")
    } else {
        return memory::unused(node, likely, label);
    };
    let message = format!(
        "RealMemory is {declared} MiB, but the kernel leaves about {likely} of the {} in {label}, \
         so {effect}; use RealMemory={}",
        size.memory_mib,
        memory::with_headroom(likely)
    );
    Some(node.line.record.blame(&["RealMemory"]).mark(Finding::new(severity, code, message)))
}
