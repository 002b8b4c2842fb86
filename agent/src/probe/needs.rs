//! Looks on this machine for the plugins, users and files that a config counts on.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Command, Stdio};

use mill_core::slurm::{FileKind, Need};
use nix::unistd::{Uid, User};

/// Where Debian's packages, RPMs and a build from source put Slurm's plugins.
const PLUGIN_FOLDERS: [&str; 4] = [
    "/usr/lib/x86_64-linux-gnu/slurm-wlm",
    "/usr/lib/aarch64-linux-gnu/slurm-wlm",
    "/usr/lib64/slurm",
    "/usr/local/lib/slurm",
];

/// `None` if it can't be told, as for a plugin where no Slurm is installed.
pub fn is_met(need: &Need) -> Option<bool> {
    let has_slurm = || PLUGIN_FOLDERS.iter().any(|folder| Path::new(folder).is_dir());
    look_for(need).filter(|&is_there| is_there || !comes_with_slurm(need) || has_slurm())
}

/// Slurm's package makes these, so a machine without Slurm can't be faulted for them.
fn comes_with_slurm(need: &Need) -> bool {
    match need {
        Need::User(name) => name == "slurm",
        Need::WorkFolder(path) => {
            ["/var/lib/slurm", "/var/log/slurm"].iter().any(|top| Path::new(path).starts_with(top))
        }
        _ => false,
    }
}

fn look_for(need: &Need) -> Option<bool> {
    match need {
        Need::Plugin { file, folders } | Need::OtherPlugin { file, folders } => {
            has_plugin(file, folders)
        }
        Need::User(name) => Some(has_user(name)),
        Need::Folder(path) | Need::WorkFolder(path) => Some(kind(path)? == Some(FileKind::Folder)),
        Need::Program(path) => Some(kind(path)? == Some(FileKind::Program)),
        Need::File(path) => Some(kind(path)?.is_some()),
        // The key was looked for beside slurm.conf.
        Need::SlurmKey => Some(false),
        // Debian's never is, and another build doesn't say.
        Need::FrontEndBuild => {
            PLUGIN_FOLDERS[..2].iter().any(|f| Path::new(f).is_dir()).then_some(false)
        }
    }
}

/// The same while the machine boots, when nothing counts as missing for certain: the boot has yet
/// to make folders and keys, a hook may install more, and touching a mount could hang.
pub fn is_met_at_boot(need: &Need) -> Option<bool> {
    let is_local = |path: &String| path.starts_with("/usr/") || path.starts_with("/etc/");
    let can_look = match need {
        Need::Plugin { folders, .. } | Need::OtherPlugin { folders, .. } => {
            folders.iter().all(is_local)
        }
        Need::Folder(path) | Need::Program(path) | Need::File(path) => is_local(path),
        Need::FrontEndBuild => true,
        Need::User(_) | Need::WorkFolder(_) | Need::SlurmKey => false,
    };
    (!can_look || is_met(need) == Some(true)).then_some(true)
}

/// The outer `None` is a path that this user may not look at, and the inner one a missing path.
fn kind(path: &str) -> Option<Option<FileKind>> {
    match std::fs::metadata(path) {
        Ok(about) if about.is_dir() => Some(Some(FileKind::Folder)),
        Ok(about) => Some(Some(FileKind::of_file(about.mode()))),
        Err(error) if error.kind() == std::io::ErrorKind::PermissionDenied => None,
        Err(_) => Some(None),
    }
}

fn has_plugin(file: &str, configured: &[String]) -> Option<bool> {
    let folders: Vec<&Path> = match configured {
        [] => PLUGIN_FOLDERS.iter().map(Path::new).filter(|folder| folder.is_dir()).collect(),
        _ => configured.iter().map(Path::new).collect(),
    };
    (!folders.is_empty()).then(|| folders.iter().any(|folder| folder.join(file).exists()))
}

fn has_user(name: &str) -> bool {
    let by_number = || User::from_uid(Uid::from_raw(name.parse().ok()?)).ok()?;
    // A static binary reads only /etc/passwd, so getent is asked about OS Login and LDAP.
    let in_directory = || {
        let mut getent = Command::new("timeout");
        getent
            .args(["10", "getent", "passwd", "--", name])
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        getent.status().is_ok_and(|status| status.success())
    };
    User::from_name(name).ok().flatten().or_else(by_number).is_some() || in_directory()
}
