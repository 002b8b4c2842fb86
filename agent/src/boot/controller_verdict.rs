//! Asks the controller whether it has refused the config that this boot installed.

use std::time::{Duration, Instant};

use anyhow::Result;
use mill_core::bundle::ConfigVersion;
use mill_core::slurm::Config;

use super::context::Boot;
use super::progress::Check;
use crate::config::refusal;
use crate::host::paths::SLURM_CONF;
use crate::slurmctl::config_notice::{self, Answer};

/// How long a machine that boots just after a publish lets the controller try the config first.
const VERDICT_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(PartialEq, Eq)]
pub enum Verdict {
    NotRefused,
    /// The controller is down. Machines boot in any order, so that is no failure.
    Unknown,
}

/// Fails if the controller has refused the installed config.
pub async fn ask(boot: &Boot<'_>, config: &Config) -> Result<Verdict> {
    let Some(own) = ConfigVersion::of(&boot.progress.report()) else { return Ok(Verdict::Unknown) };
    let (slurm_conf, until) = (boot.host.path(SLURM_CONF), Instant::now() + VERDICT_TIMEOUT);
    let look = async || {
        Ok(match config_notice::read(boot.host, config, &slurm_conf).await {
            Answer::Notice(notice) if notice.refuses(&own) => {
                return Err(refusal::by_controller(&own));
            }
            Answer::Notice(notice)
                if boot.settings.follow_config
                    && !notice.covers(&own)
                    && Instant::now() < until =>
            {
                Check::Pending(format!("it has not tried revision {} yet", own.revision))
            }
            Answer::Notice(_) | Answer::NoNotice => Check::Ready(Verdict::NotRefused),
            Answer::Unreachable | Answer::NotAsked => Check::Ready(Verdict::Unknown),
        })
    };
    // `look` ends the wait, since a controller that is merely slow fails no boot.
    boot.progress.wait_for("the controller", until + VERDICT_TIMEOUT, look).await
}
