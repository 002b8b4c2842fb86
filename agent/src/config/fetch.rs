//! Reads the published bundle, from metadata or from Cloud Storage.

use anyhow::{Result, bail};
use mill_core::bundle::{self, Bundle, Published};
use mill_core::cluster::names;
use mill_core::cluster::vm::Vm;
use mill_core::failure::Failure;
use mill_gce::{Cloud, Deadline, storage};
use tokio::task::spawn_blocking;

pub fn attribute_name(vm: &Vm) -> Result<String> {
    Ok(names::attribute::bundle(vm.cluster()?))
}

/// Reads and checks the published bundle.
pub async fn fetch(cloud: Option<&Cloud>, vm: &Vm, deadline: Deadline) -> Result<Bundle> {
    let name = attribute_name(vm)?;
    let Some(value) = vm.attribute(&name) else {
        bail!(Failure::BadConfig(format!(
            "no Slurm config is published: the attribute `{name}` is missing or empty. Run \
             `mill-agent config pack DIR >bundle`, then `gcloud compute project-info add-metadata \
             --metadata-from-file={name}=bundle`"
        )));
    };
    let packed = match (Published::parse(value)?, cloud) {
        (Published::Inline(text), _) => text.as_bytes().to_vec(),
        (Published::Object { bucket, object }, Some(cloud)) => {
            let limit = bundle::MAX_PACKED_BYTES;
            Box::pin(storage::download(&cloud.api, bucket, object, limit, deadline)).await?
        }
        (Published::Object { bucket, object }, None) => bail!(Failure::BadConfig(format!(
            "the bundle is at gs://{bucket}/{object}, and --metadata contacts nothing"
        ))),
    };
    spawn_blocking(move || Bundle::open(&packed)).await?
}
