//! A VM: how a test describes one, and what the cloud remembers of it.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::cloud::{PROJECT, ZONE};
use crate::limit::Limit;

pub const CLOUD_PLATFORM: &str = "https://www.googleapis.com/auth/cloud-platform";

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Vm {
    pub name: String,
    /// Requests from this address belong to this VM. Without it the VM gets one in 10.20.0.0/16.
    pub ip: Option<IpAddr>,
    pub subnet_mask: String,
    pub zone: String,
    pub machine_type: String,
    pub image: String,
    pub attributes: BTreeMap<String, String>,
    pub labels: BTreeMap<String, String>,
    pub tags: Vec<String>,
    /// The disks after the boot disk.
    pub disks: Vec<Disk>,
    /// The legacy kind, unless `spot` is set too. Metadata shows both kinds alike.
    pub preemptible: bool,
    pub spot: bool,
    pub max_run_duration_s: Option<u32>,
    pub service_account: Option<String>,
    pub scopes: Vec<String>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Disk {
    pub device_name: String,
    pub interface: String,
    pub mode: String,
    #[serde(rename = "type")]
    pub kind: String,
    /// The name of the persistent disk.
    pub source: Option<String>,
}

impl Default for Vm {
    fn default() -> Self {
        Self {
            name: String::new(),
            ip: None,
            subnet_mask: "255.255.240.0".into(),
            zone: ZONE.into(),
            machine_type: "n2-standard-4".into(),
            image: format!("projects/{PROJECT}/global/images/burrmill-compute-v001"),
            attributes: BTreeMap::new(),
            labels: BTreeMap::new(),
            tags: Vec::new(),
            disks: Vec::new(),
            preemptible: false,
            spot: false,
            max_run_duration_s: None,
            service_account: Some(format!("node@{PROJECT}.iam.gserviceaccount.com")),
            scopes: vec![CLOUD_PLATFORM.into()],
        }
    }
}

impl Default for Disk {
    fn default() -> Self {
        Self {
            device_name: "persistent-disk-0".into(),
            interface: "SCSI".into(),
            mode: "READ_WRITE".into(),
            kind: "PERSISTENT-BALANCED".into(),
            source: None,
        }
    }
}

impl Vm {
    pub fn new(name: &str) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    pub(crate) fn is_preemptible(&self) -> bool {
        self.preemptible || self.spot
    }

    pub fn attribute(mut self, key: &str, value: &str) -> Self {
        self.attributes.insert(key.into(), value.into());
        self
    }

    pub fn label(mut self, key: &str, value: &str) -> Self {
        self.labels.insert(key.into(), value.into());
        self
    }

    /// Guest attributes are off by default, as on GCE.
    pub fn with_guest_attributes(self) -> Self {
        self.attribute("enable-guest-attributes", "TRUE")
    }

    pub fn disk(mut self, device_name: &str, mode: &str) -> Self {
        self.disks.push(Disk {
            device_name: device_name.into(),
            mode: mode.into(),
            ..Disk::default()
        });
        self
    }
}

pub struct Machine {
    pub id: u64,
    pub ip: IpAddr,
    pub spec: Vm,
    /// As the Compute API spells it.
    pub status: String,
    pub created: SystemTime,
    pub started: Option<SystemTime>,
    /// Laid over the metadata tree, by URL path under `instance/`. Null removes a key.
    pub leaves: BTreeMap<String, Value>,
    /// By `namespace/key`.
    pub guest_attributes: BTreeMap<String, String>,
    pub guest_limit: Limit,
}

impl Machine {
    pub fn start(&mut self, at: SystemTime) {
        (self.status, self.created, self.started) =
            ("RUNNING".into(), self.created.min(at), Some(at));
    }
}
