//! While the controller refuses the published bundle, the VMs that it creates get its own.
//!
//! `watch` packs it, `power resume` puts it into each VM's metadata, and the install there takes it.

use std::path::Path;

use anyhow::{Context, Result};
use mill_core::bundle::{self, Bundle, ConfigVersion, METADATA_VALUE_LIMIT};
use mill_core::cluster::names;
use mill_core::cluster::vm::Vm;
use mill_core::text::decode;
use serde::{Deserialize, Serialize};

use super::{folder, local_secrets, refusal};
use crate::host::Host;
use crate::host::paths::{FALLBACK_CONFIG, SLURM_DIR};
use crate::host::state_file::StateFile;

/// Private, since the bundle may have been packed with its secrets.
const FILE: StateFile = StateFile::new(FALLBACK_CONFIG, 1, Some("slurm"));

#[derive(Serialize, Deserialize)]
struct Fallback {
    refused: ConfigVersion,
    /// `None` if the controller's config doesn't fit in metadata.
    bundle: Option<String>,
}

/// On the controller: offers `installed` in place of `refused`.
pub fn offer(host: &Host, refused: &ConfigVersion, installed: &ConfigVersion) -> Result<()> {
    let packed = pack(&host.path(SLURM_DIR), installed);
    let mut fallback = Fallback { refused: refused.clone(), bundle: packed.as_ref().ok().cloned() };
    let fits = serde_json::to_string(&fallback)?.len() <= METADATA_VALUE_LIMIT;
    fallback.bundle.take_if(|_| !fits);
    FILE.save(host, &fallback)?;
    packed?;
    anyhow::ensure!(fits, "it is too big for metadata");
    Ok(())
}

pub fn withdraw(host: &Host) -> Result<()> {
    FILE.remove(host)
}

/// Secrets go in only if the digest proves that they were all published with this config.
fn pack(folder: &Path, installed: &ConfigVersion) -> Result<String> {
    let mut bundle = Bundle::new(bundle::ConfigFolder::read(folder)?.into_tree()?, None);
    if installed.digest.as_ref() != Some(&bundle.digest) {
        let mut secrets = local_secrets::find(folder, Path::new(""));
        secrets.extend(bundle.tree.secret_files().map(Path::to_owned));
        for secret in secrets {
            bundle.tree.0.remove(&secret);
        }
    }
    Ok(decode(&bundle::pack(&bundle.tree, Some(&installed.revision))?).into_owned())
}

/// On the controller: the instance attribute for a new VM, while there is an offer.
pub fn attribute(host: &Host, cluster: &str) -> Option<(String, String)> {
    let fallback: Fallback = FILE.load(host).ok()??;
    Some((names::attribute::fallback_bundle(cluster), serde_json::to_string(&fallback).ok()?))
}

/// On a node: the bundle to install instead, if `vm` was told at its creation to avoid `published`.
pub(super) fn in_place_of(published: &Bundle, vm: &Vm, host: &Host) -> Result<Option<Bundle>> {
    let Some(value) = vm.attribute(&names::attribute::fallback_bundle(vm.cluster()?)) else {
        return Ok(None);
    };
    let Ok(Fallback { refused, bundle }) = serde_json::from_str(value) else { return Ok(None) };
    // A node has the published config already only if the controller took it after all.
    if !refused.matches(&published.version())
        || folder::is_unpacked_at(published, &host.path(SLURM_DIR))
    {
        return Ok(None);
    }
    let bundle = bundle.ok_or_else(|| refusal::by_controller(&refused))?;
    Bundle::open(bundle.as_bytes()).map(Some).context("cannot open the controller's own config")
}
