//! What the name of a machine type says about the machine, and whether Google offers it.

use super::gpu::GpuModel;
use super::series::{Kind, LocalSsd, SERIES, Series};
use crate::text::spelling::near;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MachineType {
    pub vcpus: u32,
    /// As sold. The kernel reports less: see [`Self::usable_memory_mib`].
    pub memory_mib: u64,
    pub threads_per_core: u32,
    /// The GPUs that come with the type, as a model and a count.
    pub gpus: Option<(&'static GpuModel, u32)>,
}

/// The types that share a core with other VMs, with their vCPUs and MiB.
const SHARED_CORE: [(&str, u32, u64); 5] = [
    ("e2-micro", 2, 1024),
    ("e2-small", 2, 2048),
    ("e2-medium", 2, 4096),
    ("f1-micro", 1, 614),
    ("g1-small", 1, 1740),
];

/// The parts of a name.
enum Name<'a> {
    Custom { vcpus: u32, memory_mib: u32 },
    Predefined { kind: &'a str, size: u32, suffix: &'a str },
}

impl<'a> Name<'a> {
    fn parse(name: &'a str, series: &Series) -> Option<Self> {
        let rest = name.strip_prefix(&format!("{}-", series.name)).unwrap_or(name);
        let (kind, rest) = rest.split_once('-')?;
        let (size, suffix) = rest.split_once('-').unwrap_or((rest, ""));
        if kind == "custom" {
            let memory_mib = suffix.trim_end_matches("-ext").parse().ok()?;
            return Some(Self::Custom { vcpus: size.parse().ok()?, memory_mib });
        }
        let size = size.strip_suffix(unit(series))?.parse().ok()?;
        Some(Self::Predefined { kind, size, suffix })
    }
}

impl MachineType {
    /// `None` where the name doesn't give the size, as with bare metal or a series that is new.
    pub fn from_name(name: &str) -> Option<Self> {
        if let Some(&(_, vcpus, memory_mib)) = SHARED_CORE.iter().find(|row| row.0 == name) {
            return Some(Self { vcpus, memory_mib, threads_per_core: vcpus, gpus: None });
        }
        let series = Series::of(name)?;
        let (kind, vcpus, memory_mib) = match Name::parse(name, series)? {
            Name::Custom { vcpus, memory_mib } => (series.kinds.first()?, vcpus, memory_mib.into()),
            // Bare metal has more memory than its kind.
            Name::Predefined { suffix, .. } if suffix.ends_with("metal") && !series.has_gpus() => {
                return None;
            }
            Name::Predefined { kind, size, .. } => {
                let kind = rows(series, kind).min_by_key(|row| !row.sizes.contains(&size))?;
                let vcpus = match kind.gpu.filter(|_| counts_gpus(series)) {
                    Some((_, vcpus_each)) => size.checked_mul(vcpus_each)?,
                    None => size,
                };
                (kind, vcpus, memory_mib(series, kind, vcpus))
            }
        };
        let gpus = kind.gpu.and_then(|(model, vcpus_each)| {
            let count = if vcpus.is_multiple_of(vcpus_each) { vcpus / vcpus_each } else { 1 };
            Some((GpuModel::named(model)?, count))
        });
        let threads_per_core = series.threads_per_core.min(vcpus);
        let is_possible = (1..=4096).contains(&vcpus) && memory_mib > 0;
        is_possible.then_some(Self { vcpus, memory_mib, threads_per_core, gpus })
    }

    /// An estimate of what slurmd will find, once the kernel has taken its share.
    pub fn usable_memory_mib(&self) -> u64 {
        (self.memory_mib * 984 / 1000).saturating_sub(70).max(1)
    }
}

pub fn is_shared_core(name: &str) -> bool {
    let mut names = SHARED_CORE.iter().map(|row| row.0);
    names.any(|known| name == known || name.starts_with(&known.replace('-', "-custom-")))
}

/// Why Google is not likely to know `name`, with the fix. `None` if it does, or may have added it.
pub fn mistake_in(name: &str) -> Option<String> {
    let Some(series) = Series::of(name) else {
        return (!may_be_new(name)).then(|| {
            suggestion(name).unwrap_or_else(|| "use a name such as n2-standard-4".into())
        });
    };
    if is_shared_core(name) || series.name == "x4" {
        return None;
    }
    match Name::parse(name, series) {
        Some(Name::Custom { vcpus, memory_mib }) => custom_mistake(series, vcpus, memory_mib),
        Some(Name::Predefined { kind, size, suffix }) if rows(series, kind).next().is_some() => {
            let sizes: Vec<u32> = rows(series, kind).flat_map(|row| row.sizes).copied().collect();
            if !is_suffix(series, suffix) {
                Some(format!("the series {} has no types that end in -{suffix}", series.name))
            } else if sizes.contains(&size) || suffix.ends_with("metal") {
                None
            } else {
                let sizes: Vec<_> =
                    sizes.iter().map(|size| format!("{size}{}", unit(series))).collect();
                let nearest = rows(series, kind)
                    .flat_map(|row| row.sizes)
                    .min_by_key(|known| (known.abs_diff(size), **known < size))?;
                let nearest = predefined_name(series, kind, *nearest);
                Some(format!("its sizes are {}; the nearest is {nearest}", sizes.join(", ")))
            }
        }
        _ if name.contains("custom") => {
            Some("write SERIES-custom-VCPUS-MIB, such as n2-custom-4-8192".into())
        }
        _ => suggestion(name).or_else(|| {
            let example = predefined_names()
                .find(|known| Series::of(known).is_some_and(|own| own.name == series.name))?;
            Some(format!("the series {} has types such as {example}", series.name))
        }),
    }
}

fn custom_mistake(series: &Series, vcpus: u32, memory_mib: u32) -> Option<String> {
    let may_be_odd = series.threads_per_core == 1 || (series.name == "n1" && vcpus == 1);
    if !series.has_custom_types {
        Some(format!("the series {} has no custom types; n2 and n4 do", series.name))
    } else if vcpus == 0 || !(may_be_odd || vcpus.is_multiple_of(2)) {
        Some("a custom type has an even number of vCPUs".into())
    } else if !memory_mib.is_multiple_of(256) || memory_mib / vcpus < 512 {
        Some(
            "a custom type's memory is in MiB: a multiple of 256, and 512 or more for each vCPU"
                .into(),
        )
    } else {
        None
    }
}

fn suggestion(name: &str) -> Option<String> {
    let names: Vec<String> = predefined_names().collect();
    // A name in the same series wins a tie.
    let series = name.split('-').next().unwrap_or_default();
    let all = names.iter().map(String::as_str);
    let own = all.clone().filter(|known| known.split('-').next() == Some(series));
    let known = if Series::of(name).is_some() { near(name, own) } else { near(name, all) }?;
    Some(format!("did you mean {known}?"))
}

/// Whether the name starts as Google's next series might, such as `c5` or `n4x`, or as a TPU's.
fn may_be_new(name: &str) -> bool {
    let series = name.split('-').next().unwrap_or_default();
    let is_next = matches!(
        series.as_bytes(),
        [b'a'..=b'z', b'4' | b'5'] | [b'a'..=b'z', b'4' | b'5', b'a'..=b'z']
    );
    let kind = name.split('-').nth(1).unwrap_or_default();
    let kinds = SERIES.iter().flat_map(|series| series.kinds).map(|kind| kind.name);
    let is_slip = near(kind, kinds).is_some_and(|known| known != kind);
    (is_next && !is_slip) || series.starts_with("ct") || series.starts_with("tpu")
}

fn is_suffix(series: &Series, suffix: &str) -> bool {
    suffix.split('-').all(|word| match word {
        "" | "metal" => true,
        "lssd" => series.local_ssd == LocalSsd::BySuffix,
        "nolssd" => counts_gpus(series),
        "standardlssd" | "highlssd" => series.name == "z3",
        _ => false,
    })
}

/// Every type whose name and size the catalog has.
pub fn predefined_names() -> impl Iterator<Item = String> {
    let names = SERIES.iter().flat_map(|series| {
        series.kinds.iter().flat_map(move |kind| {
            kind.sizes.iter().map(move |size| predefined_name(series, kind.name, *size))
        })
    });
    names.chain(SHARED_CORE.map(|row| row.0.into()))
}

fn predefined_name(series: &Series, kind: &str, size: u32) -> String {
    format!("{}-{kind}-{size}{}", series.name, unit(series))
}

fn rows<'a>(series: &'a Series, kind: &'a str) -> impl Iterator<Item = &'a Kind> {
    series.kinds.iter().filter(move |row| row.name == kind)
}

/// The names of the A series end in a number of GPUs, as in `a2-highgpu-4g`.
fn counts_gpus(series: &Series) -> bool {
    series.name.starts_with('a')
}

fn unit(series: &Series) -> &'static str {
    if counts_gpus(series) { "g" } else { "" }
}

/// After the first generation, memory is rounded down to a whole GiB.
fn memory_mib(series: &Series, kind: &Kind, vcpus: u32) -> u64 {
    let mib = (kind.gib_per_vcpu * f64::from(vcpus) * 1024.0).round() as u64;
    if series.name.ends_with('1') { mib } else { mib - mib % 1024 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_give_sizes() {
        let size = |name| {
            let machine = MachineType::from_name(name)?;
            let gpus = machine.gpus.map(|(model, count)| (model.name, count));
            Some((machine.vcpus, machine.memory_mib, machine.threads_per_core, gpus))
        };
        assert_eq!(size("c2-standard-4"), Some((4, 16384, 2, None)));
        assert_eq!(size("n1-standard-1"), Some((1, 3840, 1, None)));
        assert_eq!(size("c4-standard-2"), Some((2, 7168, 2, None)));
        assert_eq!(size("n2-highmem-128"), Some((128, 864 * 1024, 2, None)));
        assert_eq!(size("t2d-standard-8"), Some((8, 32768, 1, None)));
        assert_eq!(size("n2-custom-10-15360"), Some((10, 15360, 2, None)));
        assert_eq!(size("custom-4-6144-ext"), Some((4, 6144, 2, None)));
        assert_eq!(size("g2-standard-24"), Some((24, 98304, 2, Some(("l4", 2)))));
        assert_eq!(size("g2-standard-32"), Some((32, 131_072, 2, Some(("l4", 1)))));
        assert_eq!(size("a2-highgpu-2g"), Some((24, 174_080, 2, Some(("a100", 2)))));
        assert_eq!(size("e2-micro"), Some((2, 1024, 2, None)));
        for name in [
            "e2-custom-small-2048",
            "c2-highmem-4",
            "n2-standard-0",
            "x9-big-4",
            "a2-highgpu-99999999g",
        ] {
            assert_eq!(size(name), None, "{name}");
        }
    }

    #[test]
    fn real_and_likely_names_are_no_mistakes() {
        let unlisted = [
            "custom-1-1024",
            "e2-custom-small-2048",
            "n2-custom-8-65536-ext",
            "c3-standard-8-lssd",
            "c3-highcpu-192-metal",
            "a3-ultragpu-8g-nolssd",
            "z3-highmem-8-highlssd",
            "c5-standard-4",
        ];
        for name in predefined_names().chain(unlisted.map(String::from)) {
            assert_eq!(mistake_in(&name), None, "{name}");
        }
    }

    #[test]
    fn a_mistaken_name_gets_its_fix() {
        for (name, fix) in [
            ("n2-standrd-4", "did you mean n2-standard-4?"),
            ("n2standard-4", "did you mean n2-standard-4?"),
            ("n2-standard4", "did you mean n2-standard-4?"),
            ("e2-mirco", "did you mean e2-micro?"),
            ("a2-highgpu-1", "did you mean a2-highgpu-1g?"),
            ("n2-standard-6", "the nearest is n2-standard-8"),
            ("c2-standard-32", "the nearest is c2-standard-30"),
            ("c2-highmem-4", "such as c2-standard-4"),
            ("n2-standard-4-lssd", "end in -lssd"),
            ("n2-custom-4-16", "in MiB"),
            ("n2-custom-3-4096", "even"),
            ("n2-custom-4", "SERIES-custom-VCPUS-MIB"),
            ("c2-custom-4-8192", "no custom types"),
            ("large", "such as n2-standard-4"),
        ] {
            let advice = mistake_in(name).unwrap_or_default();
            assert!(advice.contains(fix), "{name}: {advice}");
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
