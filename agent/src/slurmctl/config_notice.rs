//! How the controller tells the other machines which config it runs, with no call to Google.
//!
//! The notice is the text of a Slurm trigger that does nothing. slurmctld saves its triggers across
//! restarts, serves them in one small request, and shows them in neither `sinfo` nor `squeue`.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use mill_core::bundle::ConfigVersion;
use mill_core::slurm::Config;
use serde::{Deserialize, Serialize};

use crate::host::Host;
use crate::host::paths::SLURM_CONF;

/// The notice follows, as JSON.
const PROGRAM: &str = "/bin/true mill-agent-config ";
/// An event that a cluster on GCE never has. The trigger is permanent, in case it does.
const EVENT: &str = "--burst_buffer";
const TIME_LIMIT: Duration = Duration::from_secs(15);

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Notice {
    pub running: Option<ConfigVersion>,
    /// The published config, as the controller last saw it.
    pub published: Option<ConfigVersion>,
    /// The controller will never run the published config.
    pub is_refused: bool,
}

impl Notice {
    pub fn refused(&self) -> Option<&ConfigVersion> {
        self.published.as_ref().filter(|_| self.is_refused)
    }

    pub fn refuses(&self, version: &ConfigVersion) -> bool {
        self.refused().is_some_and(|refused| refused.matches(version))
    }

    /// Whether the controller has had its chance to refuse `version`.
    pub fn covers(&self, version: &ConfigVersion) -> bool {
        self.running.iter().chain(&self.published).any(|known| known.matches(version))
    }
}

pub enum Answer {
    Notice(Notice),
    /// slurmctld answers, and its agent is an older one or has not posted yet.
    NoNotice,
    Unreachable,
    /// Under `--root`.
    NotAsked,
}

/// Slurm's commands retry a controller that is down for ten seconds; this finds out at once.
pub async fn controller_listens(host: &Host, config: &Config) -> bool {
    for controller in config.controllers() {
        if host.reaches(&controller.address, controller.port).await {
            return true;
        }
    }
    false
}

/// Asks the controller of `config`, which was read from `slurm_conf`.
pub async fn read(host: &Host, config: &Config, slurm_conf: &Path) -> Answer {
    match triggers(host, config, slurm_conf).await {
        Ok(None) => Answer::NotAsked,
        Ok(Some(mut found)) => {
            found.pop().map_or(Answer::NoNotice, |(_, last)| Answer::Notice(last))
        }
        Err(_) => Answer::Unreachable,
    }
}

/// Replaces the notice. `config` is the installed one.
pub async fn post(host: &Host, config: &Config, notice: &Notice) -> Result<()> {
    let earlier = triggers(host, config, &host.path(SLURM_CONF)).await?.unwrap_or_default();
    let (current, stale): (Vec<_>, Vec<_>) =
        earlier.into_iter().partition(|(_, old)| old == notice);
    // Slurm lets only its own user set a trigger.
    let strigger = async |arguments: &[&str]| {
        let Some((command, user)) = host.command("strigger").zip(host.owner(slurm_user(config))?)
        else {
            return Ok(());
        };
        command.user(user).args(arguments).stdout(TIME_LIMIT).await.map(drop)
    };
    // The new one first, so that a reader always finds one. It takes the last.
    if current.is_empty() {
        let program = format!("--program={PROGRAM}{}", serde_json::to_string(notice)?);
        strigger(&["--set", EVENT, "--flags=PERM", &program]).await?;
    }
    for (id, _) in stale {
        strigger(&["--clear", &format!("--id={id}")]).await?;
    }
    Ok(())
}

/// Whether slurmctld runs the text of `slurm_conf` and its includes, by Slurm's own hash. `None` if
/// it doesn't answer, or keeps no hash.
pub async fn controller_runs(host: &Host, slurm_conf: &Path) -> Option<bool> {
    let scontrol = host.command("scontrol")?.env("SLURM_CONF", slurm_conf);
    let shown = scontrol.args(["show", "config"]).stdout(TIME_LIMIT).await.ok()?;
    let hash = shown.lines().find_map(|line| line.strip_prefix("HASH_VAL"))?;
    Some(hash.ends_with("= Match"))
}

fn slurm_user(config: &Config) -> &str {
    config.value("SlurmUser").unwrap_or("root")
}

/// The notices that stand, with their triggers' ids, oldest first. `None` under `--root`.
async fn triggers(
    host: &Host,
    config: &Config,
    slurm_conf: &Path,
) -> Result<Option<Vec<(u32, Notice)>>> {
    let Some(strigger) = host.command("strigger") else { return Ok(None) };
    controller_listens(host, config).await.then_some(()).context("slurmctld is not listening")?;
    // Where users may set triggers, theirs don't count.
    let user = format!("--user={}", slurm_user(config));
    let strigger =
        strigger.env("SLURM_CONF", slurm_conf).args(["--get", "--noheader", EVENT, &user]);
    Ok(Some(parse(&strigger.stdout(TIME_LIMIT).await?)))
}

fn parse(listing: &str) -> Vec<(u32, Notice)> {
    let trigger = |line: &str| {
        let (columns, notice) = line.split_once(PROGRAM)?;
        Some((columns.split_whitespace().next()?.parse().ok()?, serde_json::from_str(notice).ok()?))
    };
    let mut found: Vec<_> = listing.lines().filter_map(trigger).collect();
    found.sort_by_key(|&(id, _)| id);
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_our_triggers_are_notices_and_the_newest_is_last() {
        let line =
            |id, program| format!("{id:7} other (null) burst_buffer 0 slurm PERM  {program}\n");
        let ours = |revision| format!(r#"{PROGRAM}{{"running":{{"revision":"{revision}"}}}}"#);
        let listing = line(12, ours("a b")) + &line(9, ours("old")) + &line(13, "/bin/page".into());
        let revision = |(id, notice): (u32, Notice)| (id, notice.running.unwrap().revision);
        let found: Vec<_> = parse(&listing).into_iter().map(revision).collect();
        assert_eq!(found, [(9, "old".into()), (12, "a b".into())]);
    }
}
