//! What the metadata server says about this VM.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use crate::cluster::names::attribute;
use crate::failure::Failure;
use crate::text::{is_name, one_line};

pub type Attributes = BTreeMap<String, String>;

/// The names in it are checked, and safe in a URL or a file. The attributes are not.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Vm {
    pub name: String,
    pub project: String,
    pub zone: String,
    pub machine_type: String,
    /// `projects/<project>/global/images/<name>`, or empty.
    pub image: String,
    /// The device names of the attached disks.
    pub disks: Vec<String>,
    /// The first interface's subnet, as an address and a prefix length.
    pub subnet: Option<(Ipv4Addr, u32)>,
    pub instance_attributes: Attributes,
    pub project_attributes: Attributes,
}

impl Vm {
    pub fn cluster(&self) -> Result<&str, Failure> {
        match value_of(&self.instance_attributes, attribute::CLUSTER) {
            Some(name) if is_name(name, "-_", 50) => Ok(name),
            Some(name) => Err(Failure::BadConfig(format!(
                "the instance attribute `cluster` is `{}`; use up to 50 letters, digits and hyphens",
                one_line(name, 80)
            ))),
            None => Err(Failure::BadConfig(format!(
                "the instance attribute `cluster` is not set; set it with `gcloud compute \
                 instances add-metadata {} --metadata=cluster=NAME`",
                self.name
            ))),
        }
    }

    /// The instance's attribute, else the project's.
    pub fn attribute(&self, key: &str) -> Option<&str> {
        value_of(&self.instance_attributes, key).or_else(|| value_of(&self.project_attributes, key))
    }

    pub fn has_disk(&self, device_name: &str) -> bool {
        self.disks.iter().any(|disk| disk == device_name)
    }
}

/// Values are trimmed, and an empty one counts as unset.
pub fn value_of<'a>(attributes: &'a Attributes, key: &str) -> Option<&'a str> {
    attributes.get(key).map(|value| value.trim()).filter(|value| !value.is_empty())
}
