//! systemd's manager, over D-Bus.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use futures_util::StreamExt;
use mill_core::text::{one_line, rounded};
use zbus::{Connection, DynamicType, Message, MessageStream, OwnedObjectPath};

use super::command::Command;

pub const UNIT_FOLDER: &str = "/run/systemd/system";
/// Starts every unit that the agent writes, and marks it as the agent's to remove.
pub const GENERATED_HEADER: &str = "# Written by mill-agent at each boot.\n";

const SERVICE: &str = "org.freedesktop.systemd1";
const PATH: &str = "/org/freedesktop/systemd1";
const MANAGER: &str = "org.freedesktop.systemd1.Manager";
const CALL_LIMIT: Duration = Duration::from_secs(60);
/// Longer than systemd's own limits, which give a better reason.
const JOB_LIMIT: Duration = Duration::from_secs(240);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Job {
    Start,
    Stop,
    Restart,
    /// Starts a unit that isn't running.
    Reload,
    /// Does nothing to a unit that isn't running.
    TryReload,
}

impl Job {
    fn method_and_verb(self) -> (&'static str, &'static str) {
        match self {
            Self::Start => ("StartUnit", "start"),
            Self::Stop => ("StopUnit", "stop"),
            Self::Restart => ("RestartUnit", "restart"),
            Self::Reload => ("ReloadOrRestartUnit", "reload"),
            Self::TryReload => ("ReloadOrTryRestartUnit", "reload"),
        }
    }
}

#[derive(Clone)]
pub(super) struct Systemd(Connection);

impl Systemd {
    pub async fn connect() -> Result<Self> {
        let connect = async {
            let bus =
                zbus::connection::Builder::system().method_timeout(CALL_LIMIT).build().await?;
            let systemd = Self(bus);
            systemd.call("Subscribe", &()).await.map(|_| systemd)
        };
        let connected = tokio::time::timeout(CALL_LIMIT, Box::pin(connect)).await;
        connected.context("D-Bus does not answer")?.context(
            "cannot reach systemd over D-Bus; on a machine without it, try `boot --root DIR`",
        )
    }

    /// Runs a job to its end.
    pub async fn run(&self, job: Job, unit: &str) -> Result<()> {
        let verb = job.method_and_verb().1;
        match tokio::time::timeout(JOB_LIMIT, Box::pin(self.job_result(job, unit))).await {
            Ok(Ok(result)) if result == "done" || result == "skipped" => Ok(()),
            Ok(Ok(result)) => {
                bail!("cannot {verb} {unit} ({result}): {}", recent_errors(unit).await)
            }
            Ok(Err(error)) => Err(error),
            Err(_) => bail!("{unit} did not {verb} within {}", rounded(JOB_LIMIT)),
        }
    }

    /// Queues a job, and doesn't wait for it.
    pub async fn queue(&self, job: Job, unit: &str) -> Result<OwnedObjectPath> {
        let (method, verb) = job.method_and_verb();
        let reply = self.call(method, &(unit, "replace")).await;
        reply
            .and_then(|reply| reply.body().deserialize())
            .with_context(|| format!("cannot {verb} {unit}"))
    }

    pub async fn is_active(&self, unit: &str) -> Result<bool> {
        type Path = OwnedObjectPath;
        type Row = (String, String, String, String, String, String, Path, u32, String, Path);
        let reply = self.call("ListUnitsByNames", &(vec![unit],)).await;
        let rows: Vec<Row> = reply
            .and_then(|reply| reply.body().deserialize())
            .with_context(|| format!("cannot read the state of {unit}"))?;
        Ok(rows.iter().any(|row| matches!(row.3.as_str(), "active" | "reloading")))
    }

    pub async fn reload_units(&self) -> Result<()> {
        self.call("Reload", &()).await.map(drop).context("cannot reload systemd's units")
    }

    pub async fn set_environment(&self, pairs: &[String]) -> Result<()> {
        self.call("SetEnvironment", &(pairs,)).await.map(drop).context("cannot set the environment")
    }

    async fn job_result(&self, job: Job, unit: &str) -> Result<String> {
        // Listen first: a quick job ends before the reply that names it.
        let rule = format!("type='signal',interface='{MANAGER}',member='JobRemoved'");
        let mut ended =
            MessageStream::for_match_rule(rule.as_str(), &self.0, 4096.try_into().ok()).await?;
        let queued = self.queue(job, unit).await?;
        while let Some(signal) = ended.next().await {
            let (_, path, _, result): (u32, OwnedObjectPath, String, String) =
                signal?.body().deserialize()?;
            if path == queued {
                return Ok(result);
            }
        }
        Err(anyhow!("lost the connection to systemd while waiting for {unit}"))
    }

    async fn call(
        &self,
        method: &str,
        arguments: &(impl serde::Serialize + DynamicType),
    ) -> zbus::Result<Message> {
        Box::pin(self.0.call_method(Some(SERVICE), PATH, Some(MANAGER), method, arguments)).await
    }
}

/// The last errors that a unit logged, and where to read more.
pub async fn recent_errors(unit: &str) -> String {
    let arguments = ["--boot", "--lines=40", "--output=cat", "--no-pager", "--unit", unit];
    let log = Command::new("journalctl").args(arguments).stdout(Duration::from_secs(10)).await;
    let log = log.unwrap_or_default();
    let marks = ["fatal", "error", "Error", "mount:", "mount.nfs", "exportfs:"];
    let errors: Vec<_> =
        log.lines().filter(|line| marks.iter().any(|m| line.contains(m))).collect();
    let last =
        errors[errors.len().saturating_sub(2)..].iter().map(|line| one_line(line, 250) + "; ");
    format!("{}see `journalctl -u {unit}`", last.collect::<String>())
}

/// The name, without its suffix, of the mount or automount unit for a checked absolute path.
pub fn unit_name(path: &str) -> String {
    let escaped = path.bytes().skip(1).enumerate().map(|(index, byte)| match byte {
        b'/' => "-".into(),
        b'.' if index > 0 => ".".into(),
        b'_' | b':' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => char::from(byte).to_string(),
        _ => format!("\\x{byte:02x}"),
    });
    escaped.collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn paths_are_escaped_as_by_systemd_escape() {
        assert_eq!(super::unit_name("/mill"), "mill");
        assert_eq!(super::unit_name("/.a/my-data.v2/c++"), r"\x2ea-my\x2ddata.v2-c\x2b\x2b");
    }
}
