//! The common software disk, read-only at `/opt`.

use std::fs::{self, File};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use mill_core::cluster::names;
use mill_core::diagnostic::{Code, Finding};
use mill_core::formats::report::{Package, Software};
use mill_core::text::environment::{OLD_SLURM, is_in_old_slurm};

use super::context::Boot;
use super::progress::{Done, done};
use crate::host::Host;
use crate::host::disk::ext4::{PRIMARY_OFFSET, Superblock};
use crate::host::disk::{self, LocalMount};
use crate::host::software_environment::{self, SYSTEM, USER};
use crate::host::systemd::GENERATED_HEADER;

const DEVICE_NAME: &str = names::device::SOFTWARE;
const LABEL: &str = names::disk_label::SOFTWARE;
const PROFILE: &str = "/etc/profile.d/mill-software.sh";
const LOADER_CONFIG: &str = "/etc/ld.so.conf.d/mill-software.conf";

pub async fn mount(boot: &Boot<'_>) -> Result<()> {
    if boot.vm.has_disk(DEVICE_NAME) {
        return boot.progress.step("software", set_up(boot)).await;
    }
    // An earlier boot may have had one.
    boot.host.remove(PROFILE)?;
    if boot.host.remove(LOADER_CONFIG)? {
        refresh_loader(boot.host).await?;
    }
    Ok(())
}

async fn set_up(boot: &Boot<'_>) -> Result<Done> {
    let host = boot.host;
    let device = if host.is_live() { find(boot).await? } else { disk::google_link(DEVICE_NAME) };
    // Replaying the journal would be a write, to a disk that many VMs share.
    let options = "ro,noload,nosuid,nodev";
    LocalMount { what: &device, mountpoint: "/opt", kind: "ext4", options }.start(host).await?;

    write_profile(boot)?;
    let variables = software_environment::for_services(host)?;
    if !variables.is_empty() {
        let pairs: Vec<_> =
            variables.iter().map(|(name, value)| format!("{name}={value}")).collect();
        host.set_environment(&pairs).await?;
    }
    let folders = library_folders(host)?;
    let was_empty = host.read(LOADER_CONFIG)?.is_none_or(|old| old == GENERATED_HEADER);
    host.write(LOADER_CONFIG, &format!("{GENERATED_HEADER}{folders}"))?;
    // Even if the folders are the same, the disk may not be.
    if !(folders.is_empty() && was_empty) {
        refresh_loader(host).await?;
    }
    if host.path(OLD_SLURM).exists() {
        let message = format!(
            "the software disk has a Slurm of its own in {OLD_SLURM}; it is not used, and can go"
        );
        boot.progress.add_findings([Finding::warning(Code::SoftwareOldSlurm, message)]);
    }
    let software = contents(host);
    let detail = format!("{} packages at /opt", software.packages.len());
    boot.progress.update(|report| report.software = Some(software));
    done(detail)
}

async fn find(boot: &Boot<'_>) -> Result<PathBuf> {
    let device = boot.wait_for_disk("the software disk", DEVICE_NAME).await?;
    let found = File::open(&device).and_then(|disk| Superblock::read(&disk, PRIMARY_OFFSET));
    let found =
        found.with_context(|| format!("cannot read the software disk {}", device.display()))?;
    ensure!(
        found.is_some_and(|found| found.label == LABEL),
        "the disk attached as `{DEVICE_NAME}` is not a software disk: it has no ext4 labelled {LABEL}"
    );
    Ok(device)
}

fn write_profile(boot: &Boot<'_>) -> Result<()> {
    let (system, system_findings) = software_environment::read(boot.host, SYSTEM)?;
    let (user, user_findings) = software_environment::read(boot.host, USER)?;
    boot.progress.add_findings(system_findings.into_iter().chain(user_findings));
    let all = system.iter().filter(|assignment| !user.contains(assignment)).chain(&user);
    let lines: String = all.map(|assignment| assignment.to_shell()).collect();
    boot.host.write(PROFILE, &format!("{GENERATED_HEADER}{lines}")).map(drop)
}

/// One a line. They are copied, not included, so that the old Slurm's can be left out.
fn library_folders(host: &Host) -> Result<String> {
    let mut folders = String::new();
    for name in
        names_in(host, "/opt/etc/ld.so.conf.d").iter().filter(|name| name.ends_with(".conf"))
    {
        let text = host.read(&format!("/opt/etc/ld.so.conf.d/{name}"))?.unwrap_or_default();
        let paths = text.lines().map(|line| line.split('#').next().unwrap_or_default().trim());
        for path in paths.filter(|path| path.starts_with('/') && !is_in_old_slurm(path)) {
            folders += &format!("{path}\n");
        }
    }
    Ok(folders)
}

async fn refresh_loader(host: &Host) -> Result<()> {
    // -X leaves links alone, since the disk is read-only.
    host.run(&["ldconfig", "-X"], Duration::from_secs(120)).await.map(drop)
}

/// BurrMill's disks have no list of contents, so their folders stand in.
fn contents(host: &Host) -> Software {
    let listed = host.read("/opt/etc/contents.json").ok().flatten();
    listed.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_else(|| {
        let names =
            names_in(host, "/opt").into_iter().filter(|name| name != "etc" && name != "lost+found");
        Software {
            name: None,
            packages: names.map(|name| Package { name, version: None }).collect(),
        }
    })
}

fn names_in(host: &Host, folder: &str) -> Vec<String> {
    let entries = fs::read_dir(host.path(folder)).into_iter().flatten().flatten();
    let mut names: Vec<_> =
        entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.sort();
    names
}
