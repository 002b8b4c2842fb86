//! What the power programs and the smoke test share: the cluster's nodes, and where their VMs are.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use mill_core::cluster::names::{self, label};
use mill_core::cluster::node_class::instance_options;
use mill_core::cluster::settings::elastic::NodePlace;
use mill_gce::compute::{Compute, Instance};
use mill_gce::{Cloud, Deadline, Explain};

use crate::host::Host;
use crate::settings::{PowerSettings, cloud};

/// How long a call is retried, unless it meets a rate limit.
pub const TIMEOUT: Duration = Duration::from_secs(20);

pub type Vms = BTreeMap<String, Instance>;

pub struct Cluster {
    pub cloud: Cloud,
    pub cluster: String,
    pub settings: PowerSettings,
    pub place: NodePlace,
    /// The runtime config and the path in it, if nodes signal a waiter.
    pub waiter: Option<(String, String)>,
}

impl Cluster {
    pub async fn load(timeout: Duration) -> Result<Self> {
        let (host, deadline) = (Host::system(), Deadline::after(timeout));
        let cloud = cloud::locate(&host)?;
        let this_vm = cloud.metadata.vm(deadline).await?;
        let cluster = this_vm.cluster()?.to_owned();
        let settings = PowerSettings::load(&cloud, &this_vm, &host, deadline).await;
        if let Some(finding) = settings.warning() {
            tracing::warn!(code = finding.code, "{}", finding.message);
        }
        let place = settings.place()?;
        let waiter = settings.waiter().map(|waiter| (waiter.config.clone(), waiter.path.clone()));
        Ok(Self { cloud, cluster, settings, place, waiter })
    }

    pub fn compute(&self) -> Compute<'_> {
        Compute::new(&self.cloud.api, &self.place.project, &self.place.zone)
    }

    /// `None` unless `node` is named as this cluster's nodes are, and a VM may have that name.
    pub fn class_of<'a>(&self, node: &'a str) -> Option<&'a str> {
        names::class_of(node, &self.cluster).filter(|_| instance_options::name(node).is_ok())
    }

    /// Whether the VM's labels make it a compute node of this cluster.
    pub fn owns(&self, vm: &Instance) -> bool {
        vm.label(label::CLUSTER) == Some(&self.cluster) && vm.label(label::ROLE) == Some("compute")
    }

    /// Every VM that is named like a node of this cluster, whoever owns it.
    pub async fn vms(&self, deadline: Deadline) -> Result<Vms> {
        let what = format!("list the VMs in {}", self.place.zone);
        let vms = self.compute().instances(&self.prefix(), deadline).await.explain(&what)?;
        Ok(vms.into_iter().map(|vm| (vm.name.clone(), vm)).collect())
    }

    fn prefix(&self) -> String {
        names::node_prefix(&self.cluster)
    }
}
