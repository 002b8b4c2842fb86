//! Keeps out a config that the controller's Slurm has refused.

use anyhow::{Result, bail};
use mill_core::bundle::ConfigVersion;
use mill_core::failure::Failure;
use mill_core::slurm::Config;
use serde::{Deserialize, Serialize};

use crate::host::state_file::StateFile;
use crate::host::{Host, paths};
use crate::slurmctl::config_notice::{self, Answer};

/// slurmctld's unit refreshes the config at each start, and would undo a rollback without these.
const REFUSED: StateFile = StateFile::new(paths::REFUSED_CONFIG, 1, None);
const HELD: StateFile = StateFile::new(paths::CONFIG_HELD, 1, None);

#[derive(Serialize, Deserialize)]
pub struct Refusal {
    #[serde(rename = "edition")]
    pub version: ConfigVersion,
    pub why: String,
}

impl Refusal {
    /// Keeps the config out for good.
    pub fn remember(&self, host: &Host) -> Result<()> {
        REFUSED.save(host, self)
    }

    /// Keeps the config out until [`release_hold`], or the next boot.
    pub fn hold(&self, host: &Host) -> Result<()> {
        HELD.save(host, self)
    }
}

pub fn release_hold(host: &Host) -> Result<()> {
    HELD.remove(host)
}

pub fn forget(host: &Host) -> Result<()> {
    REFUSED.remove(host)
}

pub fn is_remembered(host: &Host, version: &ConfigVersion) -> bool {
    why(&REFUSED, host, version).is_some()
}

fn why(file: &StateFile, host: &Host, version: &ConfigVersion) -> Option<String> {
    let refusal: Refusal = file.load(host).ok()??;
    refusal.version.matches(version).then_some(refusal.why)
}

/// Fails if this machine has rolled `version` back.
pub(super) fn require_none_here(host: &Host, version: &ConfigVersion) -> Result<()> {
    let revision = &version.revision;
    if let Some(why) = why(&REFUSED, host, version) {
        bail!(Failure::BadConfig(format!(
            "Slurm refused revision {revision}, so it was rolled back: {why}. Publish another revision"
        )));
    }
    match why(&HELD, host, version) {
        Some(why) => bail!("revision {revision} is being rolled back, to be tried again: {why}"),
        None => Ok(()),
    }
}

/// Fails if the controller that `current` names says that it refused `version`.
pub(super) async fn require_none_by_controller(
    host: &Host,
    current: &Config,
    version: &ConfigVersion,
) -> Result<()> {
    match config_notice::read(host, current, &host.path(paths::SLURM_CONF)).await {
        Answer::Notice(notice) if notice.refuses(version) => Err(by_controller(version)),
        _ => Ok(()),
    }
}

pub fn by_controller(version: &ConfigVersion) -> anyhow::Error {
    Failure::BadConfig(format!(
        "the controller refused revision {} of the config; `mill-agent status` there says why. \
         Publish another revision",
        version.revision
    ))
    .into()
}
