//! NVIDIA's GPUs, under the names that Slurm configs, the PCI bus and Compute Engine give them.

#[derive(Debug, PartialEq, Eq)]
pub struct GpuModel {
    /// The word that marks it in a longer name, such as `a100`.
    pub name: &'static str,
    /// Each PCI device id on Compute Engine, with the name that NVIDIA's driver gives it.
    devices: &'static [(&'static str, &'static str)],
    /// Its names for `--accelerator`. Some have a twin that ends in `-vws`.
    pub accelerator_types: &'static [&'static str],
    /// How many an N1 VM can have. Empty for a model that comes with a series of its own.
    pub n1_counts: &'static [u32],
    /// A release of NVIDIA's open kernel modules from which on they drive it. They drive nothing
    /// older than the T4.
    pub open_driver_since: Option<u32>,
}

const fn model(
    name: &'static str,
    open_driver_since: Option<u32>,
    n1_counts: &'static [u32],
    accelerator_types: &'static [&'static str],
    devices: &'static [(&'static str, &'static str)],
) -> GpuModel {
    GpuModel { name, devices, accelerator_types, n1_counts, open_driver_since }
}

#[rustfmt::skip]
pub const MODELS: &[GpuModel] = &[
    model("k80",   None,      &[1, 2, 4, 8], &["nvidia-tesla-k80"],  &[("102d", "Tesla K80")]),
    model("p4",    None,      &[1, 2, 4],    &["nvidia-tesla-p4"],   &[("1bb3", "Tesla P4")]),
    model("p100",  None,      &[1, 2, 4],    &["nvidia-tesla-p100"], &[("15f8", "Tesla P100-PCIE-16GB")]),
    model("v100",  None,      &[1, 2, 4, 8], &["nvidia-tesla-v100"], &[("1db1", "Tesla V100-SXM2-16GB")]),
    model("t4",    Some(515), &[1, 2, 4],    &["nvidia-tesla-t4"],   &[("1eb8", "Tesla T4")]),
    model("a100",  Some(515), &[], &["nvidia-tesla-a100", "nvidia-a100-80gb"],
          &[("20b0", "NVIDIA A100-SXM4-40GB"), ("20b2", "NVIDIA A100-SXM4-80GB")]),
    model("l4",    Some(525), &[], &["nvidia-l4"], &[("27b8", "NVIDIA L4")]),
    model("h100",  Some(525), &[], &["nvidia-h100-80gb", "nvidia-h100-mega-80gb"],
          &[("2330", "NVIDIA H100 80GB HBM3")]),
    model("h200",  Some(550), &[], &["nvidia-h200-141gb"], &[("2335", "NVIDIA H200")]),
    model("b200",  Some(570), &[], &["nvidia-b200"],       &[("2901", "NVIDIA B200")]),
    model("gb200", Some(570), &[], &["nvidia-gb200"],      &[("2941", "NVIDIA GB200")]),
    model("gb300", Some(580), &[], &["nvidia-gb300"],      &[]),
    model("rtx-pro-6000", Some(580), &[], &["nvidia-rtx-pro-6000"], &[("2bb5", "NVIDIA RTX PRO 6000")]),
    // Compute Engine has none of these, but configs from elsewhere name them.
    model("p40",   None,      &[], &[], &[]),
    model("a10",   Some(515), &[], &[], &[]),
    model("a30",   Some(515), &[], &[], &[]),
    model("a40",   Some(515), &[], &[], &[]),
    model("l40",   Some(525), &[], &[], &[]),
    model("l40s",  Some(535), &[], &[], &[]),
];

impl GpuModel {
    /// The model that `text` names, be it `t4`, `tesla_t4` or `NVIDIA A100-SXM4-40GB`.
    pub fn named_in(text: &str) -> Option<&'static Self> {
        text.split(|c: char| !c.is_ascii_alphanumeric()).find_map(Self::named)
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        MODELS.iter().find(|model| model.name.eq_ignore_ascii_case(name))
    }

    pub fn of_accelerator(accelerator_type: &str) -> Option<&'static Self> {
        let plain = accelerator_type.trim_end_matches("-vws");
        MODELS.iter().find(|model| model.accelerator_types.contains(&plain))
    }
}

/// What NVIDIA's driver would call the PCI device with this id, such as `27b8`.
pub fn device_name(pci_device: &str) -> Option<&'static str> {
    let mut devices = MODELS.iter().flat_map(|model| model.devices);
    devices.find(|(id, _)| *id == pci_device).map(|(_, name)| *name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_of_a_gpu_leads_to_one_model() {
        let a100 = GpuModel::named("a100").unwrap();
        assert_eq!(GpuModel::of_accelerator("nvidia-a100-80gb"), Some(a100));
        assert_eq!(GpuModel::named_in(device_name("20b0").unwrap()), Some(a100));
        assert_eq!(GpuModel::of_accelerator("nvidia-tesla-t4-vws").unwrap().name, "t4");
        assert_eq!(GpuModel::named_in("a1000"), None);
    }
}
