//! One SSH host key for the whole cluster, so that a recreated VM raises no warning.

use std::time::Duration;

use anyhow::{Context, Result};
use mill_core::diagnostic::Finding;
use mill_gce::secrets::{self, Secret};

use super::context::Boot;
use super::progress::done;
use crate::host::command::Command;
use crate::host::systemd::{GENERATED_HEADER, Job};

/// In `/run`, so that sshd starts without them after a reboot. The image's sshd includes `*.conf`.
const KEY: &str = "/run/mill-agent/ssh/host_key";
const CANDIDATE: &str = "/run/mill-agent/ssh/candidate";
const SERVER_CONFIG: &str = "/run/mill-agent/ssh/sshd.conf";
const KNOWN_HOSTS: &str = "/run/mill-agent/ssh/known_hosts";
const CLIENT_CONFIG: &str = "/etc/ssh/ssh_config.d/mill.conf";

/// A failure is a warning: the machine works without the shared key.
pub async fn install(boot: &Boot<'_>) {
    let (Some(name), Some(cloud)) = (&boot.settings.ssh_host_key_secret, boot.cloud) else {
        return;
    };
    let work = async {
        let key =
            secrets::access(&cloud.api, &boot.vm.project, name, boot.cloud_deadline()).await?;
        let used = use_key(boot, key).await;
        boot.host.remove(CANDIDATE)?;
        used.with_context(|| format!("cannot use the secret {name}"))?;
        done(format!("from {name}"))
    };
    if let Err(error) = boot.progress.step("ssh host key", work).await {
        let message = format!("sshd keeps a host key of its own: {error:#}");
        boot.progress.add_findings([Finding::warning("ssh-host-key", message)]);
    }
}

async fn use_key(boot: &Boot<'_>, Secret(key): Secret) -> Result<()> {
    let host = boot.host;
    // OpenSSH refuses a key that has lost its last newline or gained carriage returns.
    let key = mill_core::text::decode(&key).trim().replace('\r', "") + "\n";
    host.write_secret(CANDIDATE, key.as_bytes(), None)?;
    let derive =
        Command::new("ssh-keygen").args(["-y", "-P", "", "-f"]).args([host.path(CANDIDATE)]);
    let public = derive.stdout(Duration::from_secs(30)).await;
    let public = public.context("it must be an OpenSSH private key with no passphrase")?;
    let public = public.split_whitespace().take(2).collect::<Vec<_>>().join(" ");

    host.write(KNOWN_HOSTS, &format!("{}-* {public}\n", boot.settings.cluster))?;
    let client =
        format!("{GENERATED_HEADER}GlobalKnownHostsFile /etc/ssh/ssh_known_hosts {KNOWN_HOSTS}\n");
    host.write(CLIENT_CONFIG, &client)?;
    let change = host.write_secret(KEY, key.as_bytes(), None)?;
    host.write(SERVER_CONFIG, &format!("{GENERATED_HEADER}HostKey {KEY}\n"))?;
    if change.happened() {
        host.run_job(Job::TryReload, "ssh.service").await?;
    }
    Ok(())
}
