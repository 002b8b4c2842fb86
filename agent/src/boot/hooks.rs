//! The operator's own programs, `hooks/<role>.d/*` in the bundle.

use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use mill_core::diagnostic::Finding;
use mill_core::text::one_line;

use super::context::Boot;
use super::progress::{Done, done};
use crate::host::software_environment;

/// Runs the role's hooks below `bundle` in the order of their names, and stops at a failure.
pub async fn run(boot: &Boot<'_>, bundle: &Path) -> Result<()> {
    let folder = format!("hooks/{}.d", boot.settings.role);
    let entries = match fs::read_dir(bundle.join(&folder)) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        other => other.with_context(|| format!("cannot read {folder}"))?,
    };
    let mut paths: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    paths.sort();
    for path in paths {
        let name = one_line(&path.file_name().unwrap_or_default().to_string_lossy(), 100);
        if name.starts_with('.') || name.ends_with('~') || path.is_dir() {
            continue;
        }
        let label = format!("{folder}/{name}");
        if fs::metadata(&path).is_ok_and(|about| about.permissions().mode() & 0o111 == 0) {
            let message = format!("{label} is not executable, so it was not run");
            boot.progress.add_findings([Finding::warning("hook-skipped", message)]);
            continue;
        }
        let work = async {
            run_one(boot, &path).await.with_context(|| format!("the hook {label} failed"))
        };
        boot.progress.step(&format!("hook {name}"), work).await?;
    }
    Ok(())
}

async fn run_one(boot: &Boot<'_>, path: &Path) -> Result<Done> {
    let Some(command) = boot.host.command(path) else {
        return done("not run under --root");
    };
    if fs::read(path)?.split(|&byte| byte == b'\n').next().is_some_and(|line| line.ends_with(b"\r"))
    {
        bail!("it has Windows line ends");
    }
    let mut command = command.showing_output();
    for (name, value) in software_environment::for_services(boot.host)? {
        command = command.env(&name, value);
    }
    let finished = command
        .env("MILL_CLUSTER", &boot.settings.cluster)
        .env("MILL_ROLE", boot.settings.role.to_string())
        .env("MILL_VM", &boot.vm.name)
        .finish(boot.settings.hook_timeout)
        .await?;
    ensure!(
        finished.status.success(),
        "{}; its output is in `journalctl -u mill-agent-boot`",
        finished.status
    );
    done("done")
}
