//! The SSH host key: one for the whole cluster, so that a recreated VM raises no warning, and
//! published where `gcloud compute ssh` looks for it.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use mill_core::cluster::names::guest_attribute::HOST_KEY;
use mill_core::diagnostic::{Code, Finding};
use mill_gce::Cloud;
use mill_gce::secrets::{self, Secret};

use super::context::Boot;
use super::progress::{Progress, done};
use crate::host::Host;
use crate::host::command::Command;
use crate::host::systemd::{GENERATED_HEADER, Job};
use crate::readiness::signal_deadline;

/// In `/run`, so that sshd starts without them after a reboot. The image's sshd includes `*.conf`.
const KEY: &str = "/run/mill-agent/ssh/host_key";
const CANDIDATE: &str = "/run/mill-agent/ssh/candidate";
const SERVER_CONFIG: &str = "/run/mill-agent/ssh/sshd.conf";
const KNOWN_HOSTS: &str = "/run/mill-agent/ssh/known_hosts";
const CLIENT_CONFIG: &str = "/etc/ssh/ssh_config.d/mill.conf";
const OWN_KEY: &str = "/etc/ssh/ssh_host_ed25519_key";
/// Makes `OWN_KEY` at the first boot.
const OWN_KEY_UNIT: &str = "mill-host-key.service";
/// The key that this boot has published, so that a retry doesn't repeat the request.
const PUBLISHED: &str = "/run/mill-agent/ssh/published";
const KEY_TYPE: &str = "ssh-ed25519";
const TOOL_TIMEOUT: Duration = Duration::from_secs(30);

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
        boot.progress.add_findings([Finding::warning(Code::SshHostKey, message)]);
    }
}

async fn use_key(boot: &Boot<'_>, Secret(key): Secret) -> Result<()> {
    let host = boot.host;
    // OpenSSH refuses a key that has lost its last newline or gained carriage returns.
    let key = mill_core::text::decode(&key).trim().replace('\r', "") + "\n";
    host.write_secret(CANDIDATE, key.as_bytes(), None)?;
    let public = public_key(&host.path(CANDIDATE)).await;
    let public = public.context("it must be an OpenSSH private key with no passphrase")?;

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

/// `TYPE BASE64`, without a comment.
async fn public_key(private: &Path) -> Result<String> {
    let derive = Command::new("ssh-keygen").args(["-y", "-P", "", "-f"]).args([private]);
    Ok(derive.stdout(TOOL_TIMEOUT).await?.split_whitespace().take(2).collect::<Vec<_>>().join(" "))
}

/// gcloud refuses a VM whose sshd offers another key than its guest attribute names. So this runs
/// after a failed boot too, when an earlier boot's shared key may not be in use.
pub async fn publish(host: &Host, cloud: &Cloud, progress: &Progress, timeout: Duration) {
    let work = async {
        let Some(key) = offered_key(host).await else { return Ok(()) };
        if host.read(PUBLISHED)?.as_ref() == Some(&key) {
            return Ok(());
        }
        match cloud.metadata.set_guest_attribute(HOST_KEY, &key, signal_deadline(timeout)).await {
            // Guest attributes are off, so gcloud doesn't look.
            Err(error) if error.status() == Some(403) => {}
            written => written?,
        }
        host.write(PUBLISHED, &key).map(drop)
    };
    if let Err(error) = work.await {
        let message = format!("cannot publish the host key for `gcloud compute ssh`: {error:#}");
        progress.add_findings([Finding::warning(Code::SshHostKey, message)]);
    }
}

/// In base64. Of several keys of one type, sshd offers the first.
async fn offered_key(host: &Host) -> Option<String> {
    if !host.path(OWN_KEY).exists() {
        // Only our image has the unit, and any other has made its key by now.
        let _ = host.run_job(Job::Start, OWN_KEY_UNIT).await;
    }
    let settings = host.run(&["sshd", "-T"], TOOL_TIMEOUT).await.ok().flatten();
    let files = match &settings {
        Some(settings) => {
            settings.lines().filter_map(|line| line.strip_prefix("hostkey ")).collect()
        }
        // sshd can't tell before its first start. This is the order in our image.
        None => vec![KEY, OWN_KEY],
    };
    for file in files.into_iter().map(|file| host.path(file)).filter(|file| file.exists()) {
        if let Ok(public) = public_key(&file).await
            && let Some((KEY_TYPE, key)) = public.split_once(' ')
        {
            return Some(key.into());
        }
    }
    None
}
