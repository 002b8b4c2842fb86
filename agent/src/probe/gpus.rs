//! NVIDIA GPUs. They are found on the PCI bus, so no driver is needed to count them.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result};
use mill_core::catalog::gpu;
use mill_core::formats::hardware::Gpu;

use super::read;

const NVIDIA: &str = "0x10de";
/// Display controllers. NVSwitch has the same vendor, but is a bridge.
const GPU_CLASS: &str = "0x03";

pub fn device_files(sysroot: &Path) -> Vec<String> {
    let names = names_in(&sysroot.join("dev")).unwrap_or_default();
    names
        .iter()
        .filter(|name| name.starts_with("nvidia"))
        .map(|name| format!("/dev/{name}"))
        .collect()
}

pub fn probe(sysroot: &Path, device_files: &[String]) -> Result<Vec<Gpu>> {
    let bus = sysroot.join("sys/bus/pci/devices");
    let mut gpus = Vec::new();
    for address in names_in(&bus)? {
        let has =
            |file, start| read(&bus.join(&address).join(file)).is_ok_and(|v| v.starts_with(start));
        if has("vendor", NVIDIA) && has("class", GPU_CLASS) {
            gpus.push(describe(sysroot, &bus.join(&address), address, device_files));
        }
    }
    Ok(gpus)
}

fn describe(sysroot: &Path, device: &Path, address: String, device_files: &[String]) -> Gpu {
    let id = read(&device.join("device")).ok().map(|id| id.trim_start_matches("0x").to_owned());
    let information = read(&sysroot.join(format!("proc/driver/nvidia/gpus/{address}/information")));
    let field = |key: &str| {
        let mut pairs = information.as_ref().ok()?.lines().filter_map(|line| line.split_once(':'));
        pairs.find(|(name, _)| *name == key).map(|(_, value)| value.trim().to_owned())
    };
    let bound = fs::read_link(device.join("driver")).ok();
    let driver = bound
        .and_then(|link| Some(link.file_name()?.to_string_lossy().into_owned()))
        .or_else(|| information.is_ok().then(|| "nvidia".into()));
    let known = id.as_deref().and_then(gpu::device_name);
    Gpu {
        // The driver says Unknown until it has initialised the GPU.
        model: field("Model")
            .filter(|model| model != "Unknown" && !model.is_empty())
            .or(known.map(Into::into)),
        driver_version: driver_version(sysroot).filter(|_| driver.as_deref() == Some("nvidia")),
        device_file: field("Device Minor")
            .map(|minor| format!("/dev/nvidia{minor}"))
            .filter(|file| device_files.contains(file)),
        pci_id: id.map(|id| format!("10de:{id}")),
        pci_address: Some(address),
        driver,
    }
}

fn driver_version(sysroot: &Path) -> Option<String> {
    read(&sysroot.join("sys/module/nvidia/version")).ok().or_else(|| {
        let banner = read(&sysroot.join("proc/driver/nvidia/version")).ok()?;
        let is_version = |word: &&str| {
            word.contains('.') && word.chars().all(|c| c.is_ascii_digit() || c == '.')
        };
        banner.split_whitespace().find(is_version).map(Into::into)
    })
}

/// In order. A folder that doesn't exist is empty.
fn names_in(folder: &Path) -> Result<Vec<String>> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        other => other.with_context(|| format!("cannot read {}", folder.display()))?,
    };
    let mut names: Vec<_> =
        entries.flatten().filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.sort();
    Ok(names)
}
