//! Which disk types a machine type takes.

pub use super::disk_types::*;
use super::series::Series;

/// Google refuses a smaller Hyperdisk, even if its image would fit.
pub const MIN_HYPERDISK_GB: u64 = 4;

/// The types that `machine_type` takes, with Google's default first. `None` for an unknown series.
pub fn types_for(machine_type: &str) -> Option<Vec<&'static str>> {
    let mut types = Series::of(machine_type)?.disks.to_vec();
    // These are newer than the rest of their series.
    if machine_type.starts_with("a3-ultragpu") || machine_type.ends_with("-metal") {
        types.retain(|kind| !is_persistent_disk(kind));
    }
    Some(types)
}

/// False only if `machine_type` is known to refuse `disk_type`.
pub fn may_attach(machine_type: &str, disk_type: &str) -> bool {
    !TYPES.contains(&disk_type)
        || types_for(machine_type).is_none_or(|all| all.contains(&disk_type))
}

/// The type for a new disk: `pd-ssd` where it fits, else Google's default for the series.
pub fn preferred(machine_type: &str) -> Option<&'static str> {
    let types = types_for(machine_type)?;
    if types.contains(&PD_SSD) { Some(PD_SSD) } else { types.first().copied() }
}

pub fn is_persistent_disk(disk_type: &str) -> bool {
    disk_type.starts_with("pd-")
}

pub fn can_boot(disk_type: &str) -> bool {
    ![HD_EXTREME, HD_THROUGHPUT, HD_ML].contains(&disk_type)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_disk_gets_a_type_that_its_machine_takes() {
        for (machine_type, expected) in [
            ("n2-standard-4", Some(PD_SSD)),
            ("custom-4-6144", Some(PD_SSD)),
            ("a3-highgpu-8g", Some(PD_SSD)),
            ("h3-standard-88", Some(PD_BALANCED)),
            ("c4-standard-4", Some(HD_BALANCED)),
            ("a3-ultragpu-8g", Some(HD_BALANCED)),
            ("c3-standard-192-metal", Some(HD_BALANCED)),
            ("q7-standard-4", None),
        ] {
            assert_eq!(preferred(machine_type), expected, "{machine_type}");
        }
    }

    #[test]
    fn only_a_known_mismatch_is_refused() {
        assert!(!may_attach("n4-standard-4", PD_SSD) && !may_attach("c2-standard-4", HD_BALANCED));
        assert!(may_attach("q7-standard-4", PD_SSD) && may_attach("n4-standard-4", "newdisk"));
    }
}
