//! The names of the disk types.

pub const PD_STANDARD: &str = "pd-standard";
pub const PD_BALANCED: &str = "pd-balanced";
pub const PD_SSD: &str = "pd-ssd";
pub const PD_EXTREME: &str = "pd-extreme";
pub const HD_BALANCED: &str = "hyperdisk-balanced";
pub const HD_REGIONAL: &str = "hyperdisk-balanced-high-availability";
pub const HD_EXTREME: &str = "hyperdisk-extreme";
pub const HD_THROUGHPUT: &str = "hyperdisk-throughput";
pub const HD_ML: &str = "hyperdisk-ml";

pub const TYPES: [&str; 9] = [
    PD_STANDARD,
    PD_BALANCED,
    PD_SSD,
    PD_EXTREME,
    HD_BALANCED,
    HD_REGIONAL,
    HD_EXTREME,
    HD_THROUGHPUT,
    HD_ML,
];
