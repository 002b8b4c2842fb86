//! The settings for the VMs that the controller creates.

use super::{RawSettings, parse};
use crate::cluster::node_class::instance_options as option;
use crate::cluster::node_class::instance_options::{Pairs, Provisioning, image_path};
use crate::cluster::vm::{Vm, value_of};
use crate::failure::Failure;

/// Apart from the other settings, so that a mistake in those never keeps a VM from being deleted.
#[derive(Clone, Debug)]
pub struct NodePlace {
    pub project: String,
    pub zone: String,
}

impl NodePlace {
    pub fn check(raw: &RawSettings, controller: &Vm) -> Result<Self, Failure> {
        Ok(Self {
            project: raw
                .optional("node-project", option::project)?
                .unwrap_or(controller.project.clone()),
            zone: raw.optional("node-zone", option::name)?.unwrap_or(controller.zone.clone()),
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Software {
    None,
    /// This disk, attached to every node.
    Shared(String),
    /// A disk for each node, from the image that this disk was made from.
    CopyOf(String),
    /// A disk for each node, from this image.
    Image(String),
}

/// What a node's VM is like where its class doesn't say.
#[derive(Clone, Debug)]
pub struct NodeDefaults {
    /// A path, or empty if the controller's own image is unknown.
    pub image: String,
    pub subnet: String,
    pub public_address: bool,
    pub tags: Vec<String>,
    pub guest_attributes: bool,
    pub software: Software,
    pub labels: Pairs,
    pub metadata: Pairs,
    pub provisioning: Provisioning,
    pub service_account: String,
}

impl NodeDefaults {
    pub fn check(raw: &RawSettings, controller: &Vm, place: &NodePlace) -> Result<Self, Failure> {
        let NodePlace { project, zone } = place;
        let region = zone.rsplit_once('-').map_or(zone.as_str(), |(region, _)| region);
        let image = raw.optional("node-image", option::reference)?;
        let subnet = raw.required("node-subnet", option::reference)?;
        let models = [
            ("spot", Provisioning::Spot),
            ("preemptible", Provisioning::Preemptible),
            ("standard", Provisioning::Standard),
        ];
        let tags = |text: &str| text.split(',').map(str::trim).map(option::name).collect();
        let service_account =
            raw.required("node-service-account", |text| service_account(text, project))?;
        Ok(Self {
            image: image.map_or(controller.image.clone(), |image| image_path(&image, project)),
            subnet: match subnet.contains('/') {
                true => subnet,
                false => format!("projects/{project}/regions/{region}/subnetworks/{subnet}"),
            },
            public_address: raw.required("node-public-address", parse::boolean)?,
            tags: raw.required("node-tags", parse::unless_off(tags))?.unwrap_or_default(),
            guest_attributes: raw.required("node-guest-attributes", parse::boolean)?,
            software: software(raw, controller, project)?,
            labels: raw
                .required("node-labels", parse::unless_off(option::labels))?
                .unwrap_or_default(),
            metadata: raw.optional("node-metadata", option::metadata)?.unwrap_or_default(),
            provisioning: raw.required("node-provisioning", parse::one_of(&models))?,
            service_account,
        })
    }
}

fn software(raw: &RawSettings, controller: &Vm, project: &str) -> Result<Software, Failure> {
    let attribute = || {
        let value = value_of(&controller.instance_attributes, "cns_disk");
        let name = value.map(|value| option::name(value.rsplit('/').next().unwrap_or(value)));
        name.transpose().map_err(|advice| {
            Failure::BadConfig(format!("the instance attribute `cns_disk` is not valid: {advice}"))
        })
    };
    if let Some(image) = raw.optional("node-software-image", option::reference)? {
        return Ok(Software::Image(image_path(&image, project)));
    }
    let disk = raw
        .optional("node-software-disk", parse::unless_off(option::name))?
        .map_or_else(attribute, Ok)?;
    Ok(match (disk, raw.required("node-software-copies", parse::boolean)?) {
        (None, _) => Software::None,
        (Some(disk), false) => Software::Shared(disk),
        (Some(disk), true) => Software::CopyOf(disk),
    })
}

/// An address, or the name of an account of `project`.
fn service_account(text: &str, project: &str) -> Result<String, String> {
    if !crate::text::is_name(text, "@._-", 200) {
        return Err("use a service account's name or its e-mail address".into());
    }
    if text.contains('@') || text == "default" {
        return Ok(text.into());
    }
    // The project `example.com:lab` has its accounts at `lab.example.com`.
    let domain = project.rsplit(':').collect::<Vec<_>>().join(".");
    Ok(format!("{text}@{domain}.iam.gserviceaccount.com"))
}
