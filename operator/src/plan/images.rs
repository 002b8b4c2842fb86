//! The images: pinning those in use, and how to build those that are missing.

use mill_core::diagnostic::{Code, Finding};
use serde_json::{Value, json};

use super::planner::Planner;
use crate::cluster_file::{Cluster, Image};
use crate::google::json::{number, path_in};
use crate::layout::{Kind, Resource};
use crate::record::Pin;
use crate::survey::image_path;

const REPLACING: &str = "that takes new machines, and the queue is on the controller's boot disk; \
                         once no job is left, run `mill destroy` and `mill up`, which keep the data";

/// Paths of images.
pub struct Images {
    pub node: String,
    /// With its size in GB, if the disk has yet to be made from it.
    pub software: Option<(String, u64)>,
}

/// `None` if one must be built first.
pub fn plan(planner: &mut Planner, cluster: &Cluster, subnet: &Resource) -> Option<Images> {
    let (layout, survey) = (planner.layout, planner.survey);
    let controller = layout.machine(mill_core::cluster::role::Role::Control);
    let pin = |asked: &Image, found: Option<&Value>| match found {
        Some(image) => {
            Some(Pin { asked: asked.to_string(), path: path_in(&image["selfLink"]).into() })
        }
        // `up` looks again once it can.
        None if !survey.can_see("compute") => {
            Some(Pin { asked: asked.to_string(), path: image_path(asked, layout) })
        }
        None => None,
    };
    let node = pin(&cluster.image, survey.image.as_ref());
    let mut software =
        cluster.software.as_ref().and_then(|asked| pin(asked, survey.software_image.as_ref()));
    let software_disk = survey.software_disk(layout);
    let has_disk = survey.get(&software_disk).is_some();

    if survey.has_machines() {
        let made_from =
            |disk| survey.get(disk).map(|disk| path_in(&disk["sourceImage"]).to_owned());
        let boot_disk = Kind::Disk.named(&controller.name);
        let in_use =
            planner.old.image.as_ref().map(|pin| pin.path.clone()).or(made_from(&boot_disk));
        if let Some((old, new)) =
            in_use.zip(node.as_ref()).filter(|(old, new)| !old.is_empty() && *old != new.path)
        {
            planner.refuse(&controller, format!("move from {old} to {}", new.path), REPLACING);
        }
        let had_software = has_disk || planner.old.software.is_some();
        let is_other = made_from(&software_disk)
            .zip(software.as_ref())
            .is_some_and(|(old, new)| !old.is_empty() && old != new.path);
        if had_software != cluster.software.is_some() || is_other {
            let new = cluster.software.as_ref().map_or("off".into(), ToString::to_string);
            planner.refuse(&software_disk, format!("change to `software: {new}`"), REPLACING);
        }
    }

    if node.is_none() {
        missing(planner, cluster, &cluster.image, |planner| node_build(planner, cluster, subnet));
    }
    if let Some(asked) = &cluster.software {
        // The disk outlives its image.
        software = software.or(planner.old.software.clone().filter(|_| has_disk));
        if software.is_none() && !has_disk {
            missing(planner, cluster, asked, |planner| software_build(planner, asked));
            return None;
        }
    }
    let node = node?;
    let size_gb = survey.software_image.as_ref().map_or(0, |image| number(&image["diskSizeGb"]));
    let images = Images {
        node: node.path.clone(),
        software: software.as_ref().map(|pin| (pin.path.clone(), size_gb)),
    };
    (planner.record.image, planner.record.software) = (Some(node), software);
    Some(images)
}

fn missing(
    planner: &mut Planner,
    cluster: &Cluster,
    image: &Image,
    build: impl FnOnce(&mut Planner),
) {
    let is_ours = image.project.as_ref().is_none_or(|project| *project == cluster.project);
    if planner.survey.has_machines() {
        let message = format!(
            "the image that `{image}` gave this cluster is gone, or there is none, so no machine \
             or node can be made from it; {REPLACING}"
        );
        planner.find(Finding::error(Code::ImageMissing, message));
    } else if image.is_family && is_ours {
        let message =
            format!("there is no image in {image} yet, so only what Packer needs is made");
        planner.find(Finding::warning(Code::ImageMissing, message));
        build(planner);
    } else {
        let message = format!("there is no image {}", image_path(image, planner.layout));
        planner.find(Finding::error(Code::ImageMissing, message));
    }
}

fn node_build(planner: &mut Planner, cluster: &Cluster, subnet: &Resource) {
    let has_gpus = cluster.classes.iter().any(|class| class.flags.has_gpu());
    planner.plan.build.extend([
        "cargo static --release".into(),
        "packer init packer/node".into(),
        format!(
            "packer build -only=googlecompute.node -var project={} -var zone={} -var subnet={} \
             -var use_iap=true -var nvidia_driver={has_gpus} -var image_family={} \
             -var agent_deb=$(packaging/build-deb) packer/node",
            cluster.project, cluster.zone, subnet.name, cluster.image.name
        ),
    ]);
}

fn software_build(planner: &mut Planner, image: &Image) {
    let (layout, bucket) = (planner.layout, planner.layout.bucket());
    if planner.survey.get(&bucket).is_none() {
        planner
            .create(&bucket, json!({"location": layout.region()}))
            .detail("for Packer")
            .needs(&["storage.buckets.get"]);
    }
    planner.plan.build.extend([
        "packer init packer/software".into(),
        format!(
            "packer build -only=null.google -var project={} -var bucket={} -var image_family={} \
             packer/software",
            layout.project, bucket.name, image.name
        ),
    ]);
}
