//! Whether the zone exists, and offers the machine types and GPUs that the file names.

use anyhow::{Result, bail};
use mill_core::diagnostic::{Code, Finding};
use mill_core::failure::Failure;
use mill_gce::Explain;

use crate::cluster_file::Cluster;
use crate::google::{Google, Method, Url};
use crate::layout::Layout;
use crate::survey::Survey;

pub async fn require(google: &Google, Layout { project, zone, .. }: &Layout) -> Result<()> {
    let url = Url::new("compute", &format!("projects/{project}/zones/{zone}"));
    match google.call(Method::GET, &url, None).await {
        Err(error) if matches!(error.status(), Some(400 | 404)) => {
            bail!(Failure::BadConfig(format!(
                "there is no zone {zone}; see `gcloud compute zones list`"
            )))
        }
        outcome => outcome.map(drop).explain(&format!("read the zone {zone}")),
    }
}

pub fn check(cluster: &Cluster, layout: &Layout, survey: &Survey, findings: &mut Vec<Finding>) {
    if !survey.can_see("compute") {
        let message = "Compute Engine's API is off, so the quota, the zone and the images are \
                       not checked yet; `up` turns it on, and checks them before it makes anything";
        findings.push(Finding::note(Code::ApiDisabled, message));
    }
    let is_gpu = |name: &String| {
        let mut gpus = cluster.classes.iter().filter_map(|class| class.flags.accelerator.as_ref());
        gpus.any(|(gpu, _)| gpu == name)
    };
    for (name, _) in survey.offers.iter().filter(|(_, offer)| offer.is_none()) {
        let list = if is_gpu(name) { "accelerator-types" } else { "machine-types" };
        let message = format!(
            "{} does not offer {name}; choose another, or a zone from \
             `gcloud compute {list} list --filter=name={name}`",
            layout.zone
        );
        findings.push(Finding::error(Code::NotInZone, message));
    }
}
