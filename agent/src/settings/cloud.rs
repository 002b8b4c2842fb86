//! Finds the cloud, or a saved stand-in for it.

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use mill_core::cluster::vm::Vm;
use mill_core::text::input;
use mill_gce::document::Document;
use mill_gce::{Cloud, DEFAULTS_FILE, MAX_REPLY_BYTES};

use crate::host::Host;

pub fn locate(host: &Host) -> Result<Cloud> {
    Cloud::locate(&[&host.path(DEFAULTS_FILE), Path::new(DEFAULTS_FILE)])
}

/// Reads a saved reply to `/computeMetadata/v1/?recursive=true`.
pub fn saved_vm(file: &Path) -> Result<Vm> {
    let text = input::read_text(file, MAX_REPLY_BYTES)
        .with_context(|| format!("cannot read {}", file.display()))?;
    serde_json::from_str::<Document>(&text)
        .map_err(|error| error.to_string())
        .and_then(Document::into_vm)
        .map_err(|why| anyhow!("{} is not a recursive metadata document: {why}", file.display()))
}
