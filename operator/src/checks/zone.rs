//! Whether the zone offers the machine types and GPUs that the file names.

use mill_core::diagnostic::{Code, Finding};

use crate::cluster_file::Cluster;
use crate::layout::Layout;
use crate::survey::Survey;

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
