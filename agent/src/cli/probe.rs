use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use mill_core::formats::hardware::Gpu;

use super::output::Output;
use super::view;
use crate::probe;

#[derive(clap::Args)]
pub struct Args {
    /// Read proc/, sys/ and dev/ under DIR
    #[arg(long, value_name = "DIR", default_value = "/")]
    sysroot: PathBuf,
}

pub fn run(args: Args, output: Output) -> Result<ExitCode> {
    let hardware = probe::probe(&args.sysroot)?;
    output.report(&hardware, || {
        let mut rows = vec![
            ["Memory".into(), format!("{} MiB", hardware.memory_mib)],
            ["CPUs".into(), format!("{} ({})", hardware.cpus, view::shape(&hardware))],
        ];
        rows.extend(hardware.tmp_disk_mib.map(|size| ["/tmp".into(), format!("{size} MiB")]));
        rows.push(["GPUs".into(), hardware.gpus.len().to_string()]);
        rows.extend(hardware.gpus.iter().map(|gpu| [String::new(), describe(gpu)]));
        view::table("", rows)
    })?;
    Ok(ExitCode::SUCCESS)
}

fn describe(gpu: &Gpu) -> String {
    let driver = match (&gpu.driver, &gpu.driver_version) {
        (Some(name), Some(version)) => format!("driver {name} {version}"),
        (Some(name), None) => format!("driver {name}"),
        (None, _) => "no driver".into(),
    };
    format!(
        "{} {} [{}], {driver}, {}",
        gpu.pci_address.as_deref().unwrap_or_default(),
        gpu.model.as_deref().unwrap_or("unknown model"),
        gpu.pci_id.as_deref().unwrap_or_default(),
        gpu.device_file.as_deref().unwrap_or("no device file"),
    )
}
