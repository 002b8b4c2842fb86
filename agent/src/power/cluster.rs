//! What the power programs and the smoke test share: the cluster's nodes, and where their VMs are.

use std::time::Duration;

use anyhow::Result;
use mill_core::cluster::names::{self, label};
use mill_core::cluster::node_class::instance_options;
use mill_core::cluster::settings::elastic::NodePlace;
use mill_core::cluster::vm::Vm;
use mill_gce::compute::{Compute, Instance};
use mill_gce::{Cloud, Deadline};

use crate::host::Host;
use crate::settings::{PowerSettings, cloud};

/// How long a call is retried, unless the service is only busy.
pub const TIMEOUT: Duration = Duration::from_secs(20);

pub struct Cluster {
    pub cloud: Cloud,
    pub this_vm: Vm,
    pub name: String,
    pub settings: PowerSettings,
    pub place: NodePlace,
    /// False if `node-zone` is bad, or may be among settings that could not be read.
    pub is_zone_known: bool,
    /// The runtime config and the path in it, if nodes signal a waiter.
    pub waiter: Option<(String, String)>,
}

impl Cluster {
    pub async fn load(deadline: Deadline) -> Result<Self> {
        let host = Host::system();
        let cloud = cloud::locate(&host)?;
        let this_vm = cloud.metadata.vm(deadline).await?;
        let name = this_vm.cluster()?.to_owned();
        let settings = PowerSettings::load(&cloud, &this_vm, &host, deadline).await;
        if let Some(finding) = settings.warning() {
            tracing::warn!(code = %finding.code, "{}", finding.message);
        }
        let place = settings.place().ok();
        Ok(Self {
            is_zone_known: place.is_some(),
            place: place.unwrap_or_else(|| settings.likely_place()),
            waiter: settings.waiter().map(|waiter| (waiter.config.clone(), waiter.path.clone())),
            cloud,
            this_vm,
            name,
            settings,
        })
    }

    pub fn compute(&self) -> Compute<'_> {
        Compute::new(&self.cloud.api, &self.place.project, &self.place.zone)
    }

    /// `None` unless `node` is named as this cluster's nodes are, and a VM may have that name.
    pub fn class_of<'a>(&self, node: &'a str) -> Option<&'a str> {
        names::class_of(node, &self.name).filter(|_| instance_options::name(node).is_ok())
    }

    /// Whether the VM's labels make it a compute node of this cluster.
    pub fn owns(&self, vm: &Instance) -> bool {
        vm.label(label::CLUSTER) == Some(&self.name) && vm.label(label::ROLE) == Some("compute")
    }
}
