//! What the name of a Compute Engine machine type says about its size.

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MachineType {
    pub vcpus: u32,
    /// As sold. The kernel reports less: see [`Self::usable_memory_mib`].
    pub memory_mib: u64,
    pub threads_per_core: u32,
    /// The GPUs that come with the type, as a model and a count.
    pub gpus: Option<(&'static str, u32)>,
}

/// Families, and the MiB per vCPU of their highcpu, standard and highmem types. 0 is no such type.
const MIB_PER_VCPU: &[(&[&str], [f64; 3])] = &[
    (&["n1"], [921.6, 3840.0, 6656.0]),
    (&["e2", "n2", "n2d"], [1024.0, 4096.0, 8192.0]),
    (&["c2d", "c3", "c4a", "n4"], [2048.0, 4096.0, 8192.0]),
    (&["c2", "g2", "h3", "t2a", "t2d"], [0.0, 4096.0, 0.0]),
    (&["c3d"], [0.0, 4096.0, 8192.0]),
    (&["c4"], [2048.0, 3840.0, 7936.0]),
];
const ONE_THREAD_FAMILIES: &[&str] = &["c4a", "h3", "h4d", "n4a", "t2a", "t2d"];

impl MachineType {
    /// `None` where the name doesn't give the size, as with `e2-micro` or a family that is new.
    pub fn from_name(name: &str) -> Option<Self> {
        let words: Vec<&str> = name.rsplit('/').next()?.split('-').collect();
        match words[..] {
            ["custom", vcpus, mib] | ["custom", vcpus, mib, "ext"] => {
                Self::sized("n1", vcpus.parse().ok()?, mib.parse().ok()?)
            }
            [family, "custom", vcpus, mib] | [family, "custom", vcpus, mib, "ext"] => {
                Self::sized(family, vcpus.parse().ok()?, mib.parse().ok()?)
            }
            [family @ ("a2" | "a3"), kind, gpus] => {
                Self::by_gpus(family, kind, gpus.strip_suffix('g')?.parse().ok()?)
            }
            [family, kind, vcpus] | [family, kind, vcpus, "lssd"] => {
                let (_, ratios) = MIB_PER_VCPU.iter().find(|(all, _)| all.contains(&family))?;
                let column = ["highcpu", "standard", "highmem"].iter().position(|k| *k == kind)?;
                let vcpus: u32 = vcpus.parse().ok()?;
                let mib = match (family, kind, vcpus) {
                    ("n2", "highmem", 128) => 864 * 1024,
                    _ => (ratios.get(column)? * f64::from(vcpus)) as u32,
                };
                Self::sized(family, vcpus, mib)
            }
            _ => None,
        }
    }

    fn sized(family: &str, vcpus: u32, memory_mib: u32) -> Option<Self> {
        let gpus = match (family, vcpus) {
            ("g2", 24 | 48 | 96) => Some(("l4", vcpus / 12)),
            ("g2", _) => Some(("l4", 1)),
            _ => None,
        };
        let one_thread = vcpus == 1 || ONE_THREAD_FAMILIES.contains(&family);
        let threads_per_core = if one_thread { 1 } else { 2 };
        (vcpus > 0 && memory_mib > 0).then_some(Self {
            vcpus,
            memory_mib: memory_mib.into(),
            threads_per_core,
            gpus,
        })
    }

    fn by_gpus(family: &str, kind: &str, count: u8) -> Option<Self> {
        let (model, vcpus_each, gib_each) = match (family, kind) {
            ("a2", "highgpu") => ("a100", 12, 85),
            ("a2", "megagpu") => ("a100", 6, 85),
            ("a2", "ultragpu") => ("a100", 12, 170),
            ("a3", "highgpu" | "megagpu" | "edgegpu") => ("h100", 26, 234),
            ("a3", "ultragpu") => ("h200", 28, 369),
            _ => return None,
        };
        let count = u32::from(count);
        let machine = Self::sized(family, vcpus_each * count, gib_each * 1024 * count)?;
        Some(Self { gpus: Some((model, count)), ..machine })
    }

    /// An estimate of what slurmd will find, once the kernel has taken its share.
    pub fn usable_memory_mib(&self) -> u64 {
        (self.memory_mib * 984 / 1000).saturating_sub(70).max(1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_give_sizes() {
        let size = |name| {
            MachineType::from_name(name)
                .map(|m| (m.vcpus, m.memory_mib, m.threads_per_core, m.gpus))
        };
        assert_eq!(size("c2-standard-4"), Some((4, 16384, 2, None)));
        assert_eq!(size("n1-standard-1"), Some((1, 3840, 1, None)));
        assert_eq!(size("t2d-standard-8"), Some((8, 32768, 1, None)));
        assert_eq!(size("n2-custom-10-15360"), Some((10, 15360, 2, None)));
        assert_eq!(size("custom-4-6144-ext"), Some((4, 6144, 2, None)));
        assert_eq!(size("g2-standard-24"), Some((24, 98304, 2, Some(("l4", 2)))));
        assert_eq!(size("a2-highgpu-2g"), Some((24, 174_080, 2, Some(("a100", 2)))));
        for name in
            ["e2-micro", "e2-custom-small-2048", "c2-highmem-4", "n2-standard-0", "x9-big-4"]
        {
            assert_eq!(size(name), None, "{name}");
        }
    }

    #[test]
    fn the_memory_estimate_is_within_one_percent_of_reported_machines() {
        let reported = [
            ("n1-standard-1", 3683),
            ("n1-custom-4-6144", 5970),
            ("c2-standard-4", 16041),
            ("n2-highmem-4", 32110),
            ("n2-standard-64", 257_921),
            ("n2-highmem-64", 515_981),
        ];
        for (name, mib) in reported {
            let estimate = MachineType::from_name(name).unwrap().usable_memory_mib();
            assert!(estimate.abs_diff(mib) * 100 < mib, "{name}: {estimate}");
        }
    }
}
