//! What Compute Engine offers: machine series, machine types, disk types and GPUs.
//!
//! The facts are from Google's cluster autoscaler and Persistent Disk CSI driver, and from a listing
//! of `machineTypes`, all of August 2026. Google adds to them often, so a name that is missing
//! here must never be refused.

pub mod disk;
mod disk_types;
pub mod gpu;
pub mod machine_type;
pub mod series;
