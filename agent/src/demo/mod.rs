//! Boots this machine as a node of a sample cluster, in a scratch folder.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use mill_core::bundle::{self, ConfigFolder};
use mill_core::formats::report::Report;
use serde::Serialize;
use serde_json::json;
use walkdir::WalkDir;

use crate::boot;
use crate::host::Host;

const NODE: &str = "demo-node-tiny-1";
const SAMPLE: [(&str, &str); 3] = [
    ("slurm.conf", include_str!("sample/slurm.conf")),
    ("cgroup.conf", include_str!("sample/cgroup.conf")),
    ("nodeclass/tiny.gclass", include_str!("sample/nodeclass/tiny.gclass")),
];

#[derive(Serialize)]
pub struct Demo {
    /// Holds `config/` and `metadata.json`, the inputs, and `root/`, the node's files.
    pub folder: PathBuf,
    /// What the boot wrote, below `root/`.
    pub files: Vec<PathBuf>,
    #[serde(flatten)]
    pub report: Report,
}

/// The scratch folder is kept, for the user to look into.
pub async fn run() -> Result<Demo> {
    let scratch = tempfile::Builder::new().prefix("mill-demo-").tempdir();
    let folder = scratch.context("cannot make a scratch folder; set TMPDIR")?.keep();
    let (metadata, root) = (folder.join("metadata.json"), folder.join("root"));
    write_inputs(&folder.join("config"), &metadata)
        .with_context(|| format!("cannot write the sample cluster to {}", folder.display()))?;
    let options = boot::Options {
        host: Host::new(Some(root.clone())),
        timeout: Duration::from_secs(5),
        metadata: Some(metadata),
        hardware: None,
        slurm_version: None,
    };
    let (report, outcome) = boot::run(&options).await;
    outcome?;
    let files = files_in(&root)?;
    Ok(Demo { folder, files, report })
}

fn write_inputs(config: &Path, metadata: &Path) -> Result<()> {
    fs::create_dir_all(config.join("nodeclass"))?;
    for (name, text) in SAMPLE {
        fs::write(config.join(name), text)?;
    }
    let packed = String::from_utf8(bundle::pack(
        &ConfigFolder::read(config)?.into_tree()?,
        Some("demo-1"),
    )?)?;
    let document = json!({
        "instance": {
            "name": NODE,
            "zone": "projects/1/zones/us-central1-a",
            "attributes": {"cluster": "demo"},
        },
        "project": {"projectId": "demo", "attributes": {"demo_slurm_config": packed}},
    });
    Ok(fs::write(metadata, format!("{document:#}\n"))?)
}

/// In order, and without lock files.
fn files_in(root: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in WalkDir::new(root).sort_by_file_name() {
        let entry = entry?;
        if !entry.file_type().is_dir() && entry.path().extension().is_none_or(|end| end != "lock") {
            files.push(entry.path().strip_prefix(root)?.into());
        }
    }
    Ok(files)
}

/// The sample's line for this node.
pub fn node_line() -> &'static str {
    SAMPLE[0].1.lines().find(|line| line.starts_with("NodeName=")).unwrap_or_default()
}
