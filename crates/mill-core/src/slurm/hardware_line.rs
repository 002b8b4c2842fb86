//! Reads the output of `slurmd -C`.

use anyhow::{Context, Result, ensure};

use crate::formats::hardware::{FORMAT, Gpu, Hardware};
use crate::slurm::config::gres::Declared;
use crate::slurm::syntax::pairs;

/// Slurm's limit on devices of one kind.
const MAX_GPUS: u64 = 1024;

pub fn parse(text: &str) -> Result<Hardware> {
    let all: Vec<_> = text.lines().flat_map(pairs).collect();
    let value =
        |key: &str| all.iter().find(|(k, _)| k.eq_ignore_ascii_case(key)).map(|pair| pair.1);
    let number = |key: &str| {
        let parse =
            |text: &str| text.parse::<u32>().with_context(|| format!("{key}={text} is no number"));
        value(key).map(parse).transpose()
    };
    let required = |key: &str| number(key)?.with_context(|| format!("{key} is missing"));

    let sockets = match number("Sockets")? {
        Some(sockets) => sockets,
        None => required("SocketsPerBoard")?.saturating_mul(number("Boards")?.unwrap_or(1)),
    };
    let gpus = gpus(value("Gres").unwrap_or_default())?;
    let mut device_files: Vec<_> = gpus.iter().filter_map(|gpu| gpu.device_file.clone()).collect();
    if !gpus.is_empty() {
        device_files.extend(["/dev/nvidiactl", "/dev/nvidia-uvm"].map(String::from));
    }
    Ok(Hardware {
        format: FORMAT,
        memory_mib: required("RealMemory")?.into(),
        cpus: required("CPUs")?,
        sockets,
        cores_per_socket: required("CoresPerSocket")?,
        threads_per_core: required("ThreadsPerCore")?,
        tmp_disk_mib: number("TmpDisk")?.map(u64::from),
        gpus,
        device_files,
    })
}

fn gpus(gres: &str) -> Result<Vec<Gpu>> {
    let Some(declared) = Declared::parse(gres).into_iter().find(|gres| gres.name == "gpu") else {
        return Ok(Vec::new());
    };
    ensure!(declared.bad_count.is_none(), "Gres={gres} has no count");
    ensure!(declared.count <= MAX_GPUS, "Gres={gres} is more than {MAX_GPUS} GPUs");
    let mut models =
        declared.types.iter().flat_map(|(model, count)| (0..*count).map(move |_| *model));
    Ok((0..declared.count).map(|number| Gpu::working(number, models.next())).collect())
}
