//! Predicts Slurm's verdict on this machine, or on one that a file describes.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use mill_core::formats::hardware::Hardware;
use mill_core::slurm::{self, Assessment, Config, Lookups, Machine, hardware_line};
use mill_core::text::input;

use crate::probe::{self, needs};

const MAX_FILE_BYTES: u64 = 1 << 20;

const HERE: Lookups = Lookups {
    exists: |path| Path::new(path).try_exists().ok(),
    // slurmd reports 0 for a path that is missing.
    file_system_mib: |path| Some(probe::file_system_mib(path).unwrap_or(0)),
    meets: needs::is_met,
};

pub struct ProbedMachine {
    pub hardware: Hardware,
    /// Only this machine's other devices and file systems can be looked at.
    lookups: Lookups,
}

/// Probes this machine, unless `saved` has the output of `probe --json` or of `slurmd -C`.
pub fn measure(saved: Option<&Path>) -> Result<ProbedMachine> {
    let Some(file) = saved else {
        return Ok(ProbedMachine { hardware: probe::probe(Path::new("/"))?, lookups: HERE });
    };
    let hardware = read_saved(file).with_context(|| {
        format!("cannot read {} as the output of `probe --json` or `slurmd -C`", file.display())
    })?;
    Ok(ProbedMachine { hardware, lookups: Lookups::NONE })
}

fn read_saved(file: &Path) -> Result<Hardware> {
    let text = input::read_text(file, MAX_FILE_BYTES)?;
    let text = text.trim_start();
    let hardware: Hardware = match text.starts_with('{') {
        true => serde_json::from_str(text)?,
        false => hardware_line::parse(text)?,
    };
    let Hardware { cpus, sockets, cores_per_socket, threads_per_core, .. } = hardware;
    let counts = [cpus, sockets, cores_per_socket, threads_per_core];
    ensure!(hardware.memory_mib > 0 && !counts.contains(&0), "a count of CPUs or memory is 0");
    Ok(hardware)
}

impl ProbedMachine {
    /// For a machine whose boot has yet to put some things in place.
    pub fn while_booting(self) -> Self {
        Self { lookups: Lookups { meets: needs::is_met_at_boot, ..self.lookups }, ..self }
    }

    pub fn assess(&self, config: &Config, host_name: &str) -> Assessment {
        let Self { hardware, lookups } = self;
        slurm::assess(
            config,
            host_name,
            &Machine { hardware, label: "this machine", lookups: *lookups },
        )
    }
}
