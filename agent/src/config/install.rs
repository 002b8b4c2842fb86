//! Installs the published config. Every path to `/etc/slurm` goes through here, and its guards.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use mill_core::bundle::{Bundle, ConfigVersion};
use mill_core::cluster::role::Role;
use mill_core::cluster::vm::Vm;
use mill_gce::{Cloud, Deadline};
use tokio::task::spawn_blocking;

use super::fetch::fetch;
use super::{fallback, folder, job_guard, local_secrets, refusal, slurm_config, vet};
use crate::host::paths::{SLURM_BACKUP, SLURM_DIR, SLURM_STAGING};
use crate::host::swap::{self, Staging};
use crate::host::{Host, lock};

const LOCK_TIMEOUT: Duration = Duration::from_secs(90);

/// Who installs. The guards follow from it, so a caller can't leave one out.
pub struct Policy {
    pub role: Role,
    /// The config that the controller is known to run. Any other is refused, such as one that has
    /// been published since.
    pub expect_version: Option<ConfigVersion>,
}

#[derive(Debug, serde::Serialize)]
pub struct Installed {
    pub revision: String,
    pub digest: String,
    pub changed: bool,
    pub files: usize,
    /// The published config, if the controller refused it and gave this one in its place.
    #[serde(skip)]
    pub in_place_of: Option<ConfigVersion>,
}

impl Installed {
    pub fn of(bundle: &Bundle, changed: bool) -> Self {
        let (revision, digest) = (bundle.revision.clone(), bundle.digest.clone());
        Self { revision, digest, changed, files: bundle.tree.file_count(), in_place_of: None }
    }

    pub fn version(&self) -> ConfigVersion {
        ConfigVersion { revision: self.revision.clone(), digest: Some(self.digest.clone()) }
    }
}

impl std::fmt::Display for Installed {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let outcome = if self.changed { "installed" } else { "unchanged" };
        write!(f, "revision {} {outcome}, {} files", self.revision, self.files)
    }
}

/// Keeps a slow run from installing an older bundle over a newer one. Create it before reading the
/// metadata.
///
/// Each install writes a new generation into the lock file. A run that finds another than it saw
/// at first reads the metadata again.
pub struct Installer {
    host: Host,
    lock: File,
    generation: [u8; 8],
}

impl Installer {
    pub fn begin(host: &Host) -> Result<Self> {
        let lock = open_lock(host)?;
        Ok(Self { host: host.clone(), generation: read_generation(&lock), lock })
    }

    pub async fn install(
        self,
        cloud: Option<&Cloud>,
        vm: &Vm,
        policy: Policy,
        deadline: Deadline,
    ) -> Result<Installed> {
        let mut published = fetch(cloud, vm, deadline).await?;
        take_lock(&self.lock).await?;
        if let Some(cloud) = cloud.filter(|_| read_generation(&self.lock) != self.generation) {
            let deadline = Deadline::after(deadline.remaining().max(Duration::from_secs(5)));
            published = fetch(Some(cloud), &cloud.metadata.vm(deadline).await?, deadline).await?;
        }
        let published_version = published.version();
        let substitute = match &policy.expect_version {
            Some(expected) if expected.matches(&published_version) => None,
            Some(_) => bail!("revision {} has been published since", published.revision),
            None => fallback::in_place_of(&published, vm, &self.host)?,
        };
        let in_place_of = substitute.is_some().then_some(published_version);
        let bundle = Arc::new(substitute.unwrap_or(published));
        let generation = fastrand::u64(..).to_ne_bytes();
        self.lock.write_all_at(&generation, 0).context("cannot write to the lock")?;

        let (host, to_stage) = (self.host.clone(), bundle.clone());
        let staging = spawn_blocking(move || stage(&host, &to_stage)).await??;
        let installed = Installed { in_place_of, ..Installed::of(&bundle, staging.is_some()) };
        if let Some(staging) = staging {
            Box::pin(self.ask_slurm(vm, &policy, &bundle.version(), &staging)).await?;
            let (target, backup) = (self.host.path(SLURM_DIR), self.host.path(SLURM_BACKUP));
            spawn_blocking(move || staging.swap_in(&target, &backup)).await??;
        }
        Ok(installed)
    }

    /// The guards that depend on the running cluster.
    async fn ask_slurm(
        &self,
        vm: &Vm,
        policy: &Policy,
        version: &ConfigVersion,
        staging: &Staging,
    ) -> Result<()> {
        // A machine with no config has no jobs to lose, and no way to ask.
        let Some(current) = slurm_config::installed(&self.host) else { return Ok(()) };
        let is_named = current.controllers().iter().any(|controller| controller.name == vm.name);
        if policy.role == Role::Control || is_named {
            job_guard::require_kept(&self.host, &current, staging.path(), version).await
        } else if policy.expect_version.is_none() {
            refusal::require_none_by_controller(&self.host, &current, version).await
        } else {
            Ok(())
        }
    }
}

/// Writes the bundle beside the installed config, under the guards that need only files. `None` if
/// it is installed already.
fn stage(host: &Host, bundle: &Bundle) -> Result<Option<Staging>> {
    let target = host.path(SLURM_DIR);
    if folder::is_unpacked_at(bundle, &target) {
        if let Err(error) = swap::remove(&host.path(SLURM_STAGING)) {
            tracing::warn!(
                "cannot remove {SLURM_STAGING}, which an install that died has left: {error}"
            );
        }
        return Ok(None);
    }
    refusal::require_none_here(host, &bundle.version())?;
    let staging = Staging::create(host.path(SLURM_STAGING))?;
    folder::write_folder(bundle, staging.path())?;
    // slurmctld reads these as its own user.
    for file in bundle.tree.private_files() {
        if let Some(slurm) = host.owner("slurm")? {
            slurm.chown(&staging.path().join(file))?;
        }
    }
    local_secrets::carry_over(&target, staging.path())?;
    vet::reject_if_worse(host, staging.path(), &target)?;
    Ok(Some(staging))
}

/// Shuts installs out until the file is closed.
pub(super) async fn exclude_installs(host: &Host) -> Result<File> {
    let file = open_lock(host)?;
    take_lock(&file).await.map(|()| file)
}

fn open_lock(host: &Host) -> Result<File> {
    lock::open(host, "install")
}

async fn take_lock(file: &File) -> Result<()> {
    lock::take(file, "installing the config", LOCK_TIMEOUT).await
}

fn read_generation(lock: &File) -> [u8; 8] {
    let mut generation = [0; 8];
    // A new lock file is empty.
    lock.read_exact_at(&mut generation, 0).map_or([0; 8], |()| generation)
}
