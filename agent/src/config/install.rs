//! Fetches the config bundle and installs it.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use mill_core::bundle::ConfigVersion;
use mill_core::bundle::{self, Bundle, LOCAL_KEYS, Published, REVISION_FILE};
use mill_core::cluster::names;
use mill_core::cluster::vm::Vm;
use mill_core::failure::Failure;
use mill_core::text::one_line;
use mill_gce::{Cloud, Deadline, storage};
use tokio::task::spawn_blocking;

use super::folder;
use super::{rollback, slurm_config, vet};
use crate::host::paths::{SLURM_BACKUP, SLURM_DIR, SLURM_STAGING};
use crate::host::swap::{self, Staging};
use crate::host::{Host, lock};

pub const LOCK_TIMEOUT: Duration = Duration::from_secs(90);

#[derive(Debug, serde::Serialize)]
pub struct Installed {
    pub revision: String,
    pub digest: String,
    pub changed: bool,
    pub files: usize,
}

impl Installed {
    pub fn of(bundle: &Bundle, changed: bool) -> Self {
        let (revision, digest) = (bundle.revision.clone(), bundle.digest.clone());
        Self { revision, digest, changed, files: bundle.tree.file_count() }
    }
}

impl std::fmt::Display for Installed {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let outcome = if self.changed { "installed" } else { "unchanged" };
        write!(f, "revision {} {outcome}, {} files", self.revision, self.files)
    }
}

/// The right to install what is read from now on. Take it before reading the metadata.
///
/// Each install leaves a new mark in the lock file. A run that finds another mark than it saw at
/// first may hold an older bundle than the installed one, so it reads the metadata again.
pub struct Installer {
    lock: File,
    mark: [u8; 8],
    busy_nodes: Vec<String>,
    only: Option<ConfigVersion>,
}

impl Installer {
    pub fn take(host: &Host) -> Result<Self> {
        let lock = lock::open(host, "install")?;
        Ok(Self { mark: read_mark(&lock), lock, busy_nodes: Vec::new(), only: None })
    }

    /// Refuses a config that drops one of these, since Slurm would kill its jobs.
    pub fn keeping(self, busy_nodes: Vec<String>) -> Self {
        Self { busy_nodes, ..self }
    }

    /// Refuses any other config, such as one that was published since this one was chosen.
    pub fn only(self, only: Option<ConfigVersion>) -> Self {
        Self { only, ..self }
    }

    pub async fn install(
        self,
        cloud: Option<&Cloud>,
        vm: &Vm,
        host: &Host,
        deadline: Deadline,
    ) -> Result<Installed> {
        let mut bundle = fetch(cloud, vm, deadline).await?;
        lock::take(&self.lock, "installing the config", LOCK_TIMEOUT).await?;
        if let Some(cloud) = cloud.filter(|_| read_mark(&self.lock) != self.mark) {
            let deadline = Deadline::after(deadline.remaining().max(Duration::from_secs(5)));
            bundle = fetch(Some(cloud), &cloud.metadata.vm(deadline).await?, deadline).await?;
        }
        if self.only.is_some_and(|only| !only.is(&bundle.edition())) {
            bail!("revision {} has been published since", bundle.revision);
        }
        self.lock
            .write_all_at(&fastrand::u64(..).to_ne_bytes(), 0)
            .context("cannot mark the lock")?;
        let (host, busy_nodes) = (host.clone(), self.busy_nodes);
        spawn_blocking(move || put_in_place(&bundle, &host, &busy_nodes)).await?
    }
}

fn read_mark(lock: &File) -> [u8; 8] {
    let mut mark = [0; 8];
    // A new lock file is empty.
    lock.read_exact_at(&mut mark, 0).map_or([0; 8], |()| mark)
}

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

fn put_in_place(bundle: &Bundle, host: &Host, busy_nodes: &[String]) -> Result<Installed> {
    let target = host.path(SLURM_DIR);
    let changed = !folder::is_unpacked_at(bundle, &target);
    if changed {
        rollback::refuse_if_rolled_back(bundle, host)?;
        let staging = Staging::create(host.path(SLURM_STAGING))?;
        keep_local_keys(bundle, &target, staging.path())?;
        folder::write_folder(bundle, staging.path())?;
        // slurmctld reads these as its own user.
        for file in bundle.tree.private_files() {
            if let Some(slurm) = host.owner("slurm")? {
                slurm.chown(&staging.path().join(file))?;
            }
        }
        vet::reject_if_worse(host, staging.path(), &target)?;
        require_nodes(staging.path(), busy_nodes)?;
        staging.swap_in(&target, &host.path(SLURM_BACKUP))?;
    } else if let Err(error) = swap::remove(&host.path(SLURM_STAGING)) {
        tracing::warn!(
            "cannot remove {SLURM_STAGING}, which an install that died has left: {error}"
        );
    }
    Ok(Installed::of(bundle, changed))
}

fn require_nodes(staged: &Path, nodes: &[String]) -> Result<()> {
    if nodes.is_empty() {
        return Ok(());
    }
    let config =
        slurm_config::load(&staged.join("slurm.conf"), slurm_config::target_version(None))?;
    match nodes.iter().find(|node| config.node_named(node).is_none()) {
        Some(node) => bail!("it removes {node}, which is running jobs"),
        None => Ok(()),
    }
}

/// A hard link keeps a key's owner and mode.
pub fn keep_local_keys(bundle: &Bundle, installed: &Path, staged: &Path) -> Result<()> {
    for key in LOCAL_KEYS {
        let local = installed.join(key);
        if local.symlink_metadata().is_ok() && !bundle.tree.private_files().any(|file| file == key)
        {
            fs::hard_link(&local, staged.join(key))
                .with_context(|| format!("cannot keep {}", local.display()))?;
        }
    }
    Ok(())
}

/// The revision of the installed config, if the agent installed one.
pub fn installed_revision(host: &Host) -> Option<String> {
    host.read(&format!("{SLURM_DIR}/{REVISION_FILE}")).ok()?.map(|text| one_line(&text, 200))
}
