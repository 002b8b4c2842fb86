//! The folders in which Slurm's daemons keep their state, spool, logs and process ids.

use std::fs::OpenOptions;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Component, Path};

use anyhow::{Context, Result};
use mill_core::slurm::Config;

use super::context::Boot;
use crate::config::slurm_config;
use crate::host::accounts::Owner;

/// The keys of slurm.conf that say where one daemon writes.
pub struct Places {
    user: &'static str,
    folder: (&'static str, &'static str),
    logs: &'static [&'static str],
    pid_file: &'static str,
}

pub const SLURMD: Places = Places {
    user: "SlurmdUser",
    folder: ("SlurmdSpoolDir", "/var/spool/slurmd"),
    logs: &["SlurmdLogFile"],
    pid_file: "SlurmdPidFile",
};

pub const SLURMCTLD: Places = Places {
    user: "SlurmUser",
    folder: slurm_config::STATE_FOLDER,
    logs: &["SlurmctldLogFile", "SlurmSchedLogFile", "JobCompLoc"],
    pid_file: "SlurmctldPidFile",
};

pub fn create(boot: &Boot<'_>, config: &Config, places: &Places) -> Result<()> {
    let user = config.value(places.user).filter(|user| *user != "root");
    let owner = user
        .map_or(Ok(None), |user| boot.host.owner(user))
        .with_context(|| format!("slurm.conf's {}", places.user))?;
    let node = config.node(&boot.vm.name);
    let usable = |value: &str| {
        let node = node.as_ref().map_or(boot.vm.name.as_str(), |node| node.name());
        let path = value.replace("%n", node).replace("%h", &boot.vm.name);
        let is_plain = path.starts_with('/')
            && Path::new(&path).components().all(|c| c != Component::ParentDir);
        // Touching a path on NFS could hang the agent.
        (is_plain && !boot.settings.mounts.iter().any(|mount| mount.holds(&path))).then_some(path)
    };
    let parent = |file: &str| file.rsplit_once('/').map_or("", |(folder, _)| folder).to_owned();

    if let Some(folder) = usable(config.value(places.folder.0).unwrap_or(places.folder.1)) {
        let is_own = Path::new(&folder).components().count() > 3;
        create_folder(boot, &folder, owner, is_own)?;
    }
    if let Some(file) = config.value(places.pid_file).and_then(usable) {
        create_folder(boot, &parent(&file), owner, false)?;
    }
    for file in places.logs.iter().filter_map(|key| usable(config.value(key)?)) {
        create_folder(boot, &parent(&file), owner, false)?;
        // The daemon can't create its log in a shared folder such as /var/log.
        if let Some(owner) = owner.filter(|_| Path::new(&file).symlink_metadata().is_err()) {
            let created = OpenOptions::new().write(true).create_new(true).mode(0o600).open(&file);
            owner.chown_file(&created.with_context(|| format!("cannot create {file}"))?)?;
        }
    }
    Ok(())
}

/// A folder that exists changes owner only if it is plainly Slurm's, so /var/log never does.
fn create_folder(boot: &Boot<'_>, folder: &str, owner: Option<Owner>, is_own: bool) -> Result<()> {
    let is_new = !boot.host.path(folder).exists();
    let path = boot.host.create_folder(folder)?;
    let is_slurms = is_own || (folder.contains("slurm") && !folder.starts_with("/etc"));
    owner.filter(|_| is_new || is_slurms).map_or(Ok(()), |owner| owner.chown(&path))
}
