//! The table of machine series.

use self::LocalSsd::{Attached, BySuffix, Never};
use super::disk_types::{
    HD_BALANCED, HD_EXTREME, HD_ML, HD_REGIONAL, HD_THROUGHPUT, PD_BALANCED, PD_EXTREME, PD_SSD,
    PD_STANDARD,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Architecture {
    X86,
    Arm,
}

/// How a VM of a series gets local SSDs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LocalSsd {
    Never,
    /// They are asked for, or come with every type.
    Attached,
    /// They come with the types whose names end in `lssd`.
    BySuffix,
}

#[derive(Debug)]
pub struct Series {
    pub name: &'static str,
    pub architecture: Architecture,
    pub threads_per_core: u32,
    /// The disk types that it takes, with Google's default first.
    pub(super) disks: &'static [&'static str],
    pub local_ssd: LocalSsd,
    pub has_custom_types: bool,
    /// Its predefined types. Empty where their names follow no pattern.
    pub(super) kinds: &'static [Kind],
}

/// Predefined types that differ only in size, such as `n2-highmem-*`. A size with another ratio
/// of memory has a row of its own.
#[derive(Debug)]
pub(super) struct Kind {
    pub name: &'static str,
    /// The numbers that end the names: vCPUs, or GPUs in the A series.
    pub sizes: &'static [u32],
    pub gib_per_vcpu: f64,
    /// The model that is built in, and the vCPUs for each GPU.
    pub gpu: Option<(&'static str, u32)>,
}

impl Series {
    pub fn of(machine_type: &str) -> Option<&'static Self> {
        let name = match machine_type.split('-').next()? {
            "custom" => "n1",
            name => name,
        };
        SERIES.iter().find(|series| series.name == name)
    }

    pub fn has_gpus(&self) -> bool {
        self.kinds.iter().any(|kind| kind.gpu.is_some())
    }

    pub fn with_gpu(model: &str) -> Option<&'static Self> {
        let has_it = |kind: &Kind| kind.gpu.is_some_and(|(name, _)| name == model);
        SERIES.iter().find(|series| series.kinds.iter().any(has_it))
    }

    /// The sockets that a VM shows, as Google's Cluster Toolkit has them. No API tells.
    pub fn sockets(&self, vcpus: u32) -> u32 {
        let most_on_one = match self.name {
            "c2" => 30,
            "h3" => 44,
            "c2d" => 56,
            "c3" => 88,
            "c4" | "h4d" => 96,
            "a3" => 104,
            "c3d" => 180,
            "c4d" => 192,
            _ => u32::MAX,
        };
        if vcpus > most_on_one { 2 } else { 1 }
    }

    const fn arm(self) -> Self {
        Self { architecture: Architecture::Arm, ..self.one_thread() }
    }

    const fn one_thread(self) -> Self {
        Self { threads_per_core: 1, ..self }
    }

    const fn custom(self) -> Self {
        Self { has_custom_types: true, ..self }
    }
}

const fn series(
    name: &'static str,
    disks: &'static [&'static str],
    local_ssd: LocalSsd,
    kinds: &'static [Kind],
) -> Series {
    let architecture = Architecture::X86;
    Series {
        name,
        architecture,
        threads_per_core: 2,
        disks,
        local_ssd,
        has_custom_types: false,
        kinds,
    }
}

const fn kind(name: &'static str, gib_per_vcpu: f64, sizes: &'static [u32]) -> Kind {
    Kind { name, sizes, gib_per_vcpu, gpu: None }
}

impl Kind {
    const fn gpu(self, model: &'static str, vcpus_each: u32) -> Self {
        Self { gpu: Some((model, vcpus_each)), ..self }
    }
}

const PD: &[&str] = &[PD_STANDARD, PD_BALANCED, PD_SSD, PD_EXTREME];
const PD_AND_HYPERDISK: &[&str] =
    &[PD_STANDARD, PD_BALANCED, PD_SSD, PD_EXTREME, HD_BALANCED, HD_EXTREME, HD_THROUGHPUT];
const THIRD_GENERATION: &[&str] =
    &[PD_BALANCED, PD_SSD, HD_BALANCED, HD_REGIONAL, HD_EXTREME, HD_THROUGHPUT, HD_ML];
const HYPERDISK: &[&str] = &[HD_BALANCED, HD_REGIONAL, HD_EXTREME, HD_THROUGHPUT, HD_ML];
const N4_DISKS: &[&str] = &[HD_BALANCED, HD_REGIONAL, HD_THROUGHPUT, HD_ML];
const M4_DISKS: &[&str] = &[HD_BALANCED, HD_EXTREME];

/// The highcpu, standard and highmem types, where all three come in the same sizes.
const fn trio(gib_per_vcpu: [f64; 3], sizes: &'static [u32]) -> [Kind; 3] {
    let [low, middle, high] = gib_per_vcpu;
    [kind("highcpu", low, sizes), kind("standard", middle, sizes), kind("highmem", high, sizes)]
}

#[rustfmt::skip]
pub(super) const SERIES: &[Series] = &[
    series("n2", &[PD_STANDARD, PD_BALANCED, PD_SSD, PD_EXTREME, HD_EXTREME, HD_THROUGHPUT], Attached, &[
        kind("standard", 4.0, &[2, 4, 8, 16, 32, 48, 64, 80, 96, 128]),
        kind("highcpu", 1.0, &[2, 4, 8, 16, 32, 48, 64, 80, 96]),
        kind("highmem", 8.0, &[2, 4, 8, 16, 32, 48, 64, 80, 96]),
        kind("highmem", 6.75, &[128]),
    ]).custom(),
    series("n2d", &[PD_STANDARD, PD_BALANCED, PD_SSD, PD_EXTREME, HD_THROUGHPUT], Attached, &[
        kind("standard", 4.0, &[2, 4, 8, 16, 32, 48, 64, 80, 96, 128, 224]),
        kind("highcpu", 1.0, &[2, 4, 8, 16, 32, 48, 64, 80, 96, 128, 224]),
        kind("highmem", 8.0, &[2, 4, 8, 16, 32, 48, 64, 80, 96]),
    ]).custom(),
    series("n1", PD, Attached, &[
        kind("standard", 3.75, &[1, 2, 4, 8, 16, 32, 64, 96]),
        kind("highcpu", 0.9, &[2, 4, 8, 16, 32, 64, 96]),
        kind("highmem", 6.5, &[2, 4, 8, 16, 32, 64, 96]),
        kind("megamem", 1433.6 / 96.0, &[96]),
        kind("ultramem", 961.0 / 40.0, &[40, 80, 160]),
    ]).custom(),
    series("n4", N4_DISKS, Never, &trio([2.0, 4.0, 8.0], &[2, 4, 8, 16, 32, 48, 64, 80])).custom(),
    series("n4a", N4_DISKS, Never, &trio([2.0, 4.0, 8.0], &[1, 2, 4, 8, 16, 32, 48, 64])).custom().arm(),
    series("n4d", N4_DISKS, Never, &trio([2.0, 4.0, 8.0], &[2, 4, 8, 16, 32, 48, 64, 80, 96])).custom(),
    series("e2", PD, Never, &[
        kind("standard", 4.0, &[2, 4, 8, 16, 32]),
        kind("highcpu", 1.0, &[2, 4, 8, 16, 32]),
        kind("highmem", 8.0, &[2, 4, 8, 16]),
    ]).custom(),
    series("f1", PD, Never, &[]),
    series("g1", PD, Never, &[]),
    series("t2a", PD, Never, &[kind("standard", 4.0, &[1, 2, 4, 8, 16, 32, 48])]).arm(),
    series("t2d", &[PD_STANDARD, PD_BALANCED, PD_SSD, HD_THROUGHPUT], Never, &[
        kind("standard", 4.0, &[1, 2, 4, 8, 16, 32, 48, 60]),
    ]).one_thread(),

    series("c2", PD, Attached, &[kind("standard", 4.0, &[4, 8, 16, 30, 60])]),
    series("c2d", PD, Attached, &trio([2.0, 4.0, 8.0], &[2, 4, 8, 16, 32, 56, 112])),
    series("c3", THIRD_GENERATION, BySuffix, &trio([2.0, 4.0, 8.0], &[4, 8, 22, 44, 88, 176])),
    series("c3d", THIRD_GENERATION, BySuffix, &[
        kind("standard", 4.0, &[4, 8, 16, 30, 60, 90, 180, 360]),
        kind("highcpu", 2.0, &[4, 8, 16]),
        kind("highcpu", 59.0 / 30.0, &[30, 60, 90, 180, 360]),
        kind("highmem", 8.0, &[4, 8, 16, 30, 60, 90, 180, 360]),
    ]),
    series("c4", HYPERDISK, BySuffix, &trio([2.0, 3.75, 7.75], &[2, 4, 8, 16, 24, 32, 48, 96, 144, 192, 288])),
    series("c4a", HYPERDISK, BySuffix, &trio([2.0, 4.0, 8.0], &[1, 2, 4, 8, 16, 32, 48, 64, 72])).arm(),
    series("c4d", HYPERDISK, BySuffix, &trio([1.875, 3.875, 7.875], &[2, 4, 8, 16, 32, 48, 64, 96, 192, 384])),
    series("c4n", HYPERDISK, BySuffix, &trio([2.0, 3.75, 7.75], &[2, 4, 8, 16, 24, 48, 96, 192])),
    series("h3", &[PD_BALANCED, HD_BALANCED, HD_THROUGHPUT], Never, &[kind("standard", 4.0, &[88])]).one_thread(),
    series("h4d", &[HD_BALANCED, HD_REGIONAL], BySuffix, &[
        kind("standard", 3.75, &[192]),
        kind("highmem", 7.75, &[192]),
    ]).one_thread(),

    series("m1", PD_AND_HYPERDISK, Attached, &[
        kind("megamem", 1433.6 / 96.0, &[96]),
        kind("ultramem", 961.0 / 40.0, &[40, 80, 160]),
    ]),
    series("m2", PD_AND_HYPERDISK, Never, &[
        kind("megamem", 5888.0 / 416.0, &[416]),
        kind("hypermem", 8832.0 / 416.0, &[416]),
        kind("ultramem", 5888.0 / 208.0, &[208, 416]),
        kind("ultramemx", 6.25, &[96]),
        kind("ultramem2x", 1250.0 / 96.0, &[96]),
    ]),
    series("m3", PD_AND_HYPERDISK, Attached, &[
        kind("megamem", 15.25, &[64, 128]),
        kind("ultramem", 30.5, &[32, 64, 128]),
    ]),
    series("m4", M4_DISKS, Never, &[
        kind("megamem", 372.0 / 28.0, &[28, 56, 112, 224]),
        kind("hypermem", 15.5, &[16, 32, 64]),
        kind("ultramem", 1488.0 / 56.0, &[56, 112, 224]),
    ]),
    series("x4", M4_DISKS, Never, &[]),
    series("z3", THIRD_GENERATION, Attached, &[kind("highmem", 8.0, &[8, 14, 16, 22, 32, 44, 88, 176])]),

    series("g2", &[PD_BALANCED, PD_SSD, HD_THROUGHPUT, HD_ML], Attached, &[
        kind("standard", 4.0, &[4, 8, 12, 16, 24, 32, 48, 96]).gpu("l4", 12),
    ]).custom(),
    series("g4", HYPERDISK, Attached, &[
        kind("standard", 3.75, &[6, 12, 24, 48, 96, 192, 384]).gpu("rtx-pro-6000", 48),
    ]),
    series("a2", &[PD_STANDARD, PD_BALANCED, PD_SSD, PD_EXTREME, HD_BALANCED, HD_ML], Attached, &[
        kind("highgpu", 85.0 / 12.0, &[1, 2, 4, 8]).gpu("a100", 12),
        kind("megagpu", 85.0 / 6.0, &[16]).gpu("a100", 6),
        kind("ultragpu", 170.0 / 12.0, &[1, 2, 4, 8]).gpu("a100", 12),
    ]),
    series("a3", THIRD_GENERATION, Attached, &[
        kind("highgpu", 9.0, &[1, 2, 4, 8]).gpu("h100", 26),
        kind("megagpu", 9.0, &[8]).gpu("h100", 26),
        kind("edgegpu", 9.0, &[8]).gpu("h100", 26),
        kind("ultragpu", 369.0 / 28.0, &[8]).gpu("h200", 28),
    ]),
    series("a4", &[HD_BALANCED, HD_EXTREME, HD_ML], Attached, &[
        kind("highgpu", 496.0 / 28.0, &[8]).gpu("b200", 28),
    ]),
    series("a4x", HYPERDISK, Attached, &[
        kind("highgpu", 221.0 / 35.0, &[4]).gpu("gb200", 35),
        kind("maxgpu", 240.0 / 36.0, &[4]).gpu("gb300", 36),
    ]).arm(),
];
