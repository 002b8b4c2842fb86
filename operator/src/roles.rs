//! The custom roles. The clusters of a project share them.

pub struct CustomRole {
    pub id: &'static str,
    pub permissions: &'static [&'static str],
}

pub const READER: CustomRole = CustomRole {
    id: "millReader",
    permissions: &["compute.instances.get", "compute.instances.getGuestAttributes"],
};
pub const POWER: CustomRole = CustomRole {
    id: "millPower",
    permissions: &[
        "compute.instances.create",
        "compute.instances.delete",
        "compute.instances.list",
        "compute.instances.setLabels",
        "compute.instances.setMetadata",
        "compute.instances.setServiceAccount",
        "compute.instances.setTags",
        "compute.disks.create",
        "compute.disks.get",
        "compute.disks.setLabels",
        "compute.disks.useReadOnly",
        "compute.images.get",
        "compute.images.getFromFamily",
        "compute.images.useReadOnly",
        "compute.subnetworks.use",
        "compute.subnetworks.useExternalIp",
        "compute.zoneOperations.get",
        "compute.zoneOperations.list",
    ],
};
pub const ROLES: [CustomRole; 2] = [READER, POWER];
