//! An NFS automount. Its parts are checked here, so they are safe in a unit or an autofs map.

use serde::{Deserialize, Serialize};

use crate::text::is_name;

/// Mounting over one of these, or above or below one of the second list, would break the machine.
const RESERVED: &[&str] = &["/opt", "/root", "/tmp", "/usr/share", "/var/log"];
const RESERVED_TREES: &[&str] = &[
    "/bin",
    "/boot",
    "/dev",
    "/etc",
    "/lib",
    "/lib64",
    "/proc",
    "/run",
    "/sbin",
    "/srv/mill",
    "/sys",
    "/usr/bin",
    "/usr/lib",
    "/usr/libexec",
    "/usr/local/sbin",
    "/usr/sbin",
    "/var/lib/mill-agent",
    "/var/lib/munge",
    "/var/lib/systemd",
];

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mount {
    /// `host:/path`
    pub source: String,
    pub mountpoint: String,
    pub options: String,
}

impl Mount {
    /// The NFS server's name or address.
    pub fn server(&self) -> &str {
        let host = self.source.split_once(":/").map_or("", |(host, _)| host);
        host.trim_matches(['[', ']'])
    }

    pub fn holds(&self, path: &str) -> bool {
        is_within(path, &self.mountpoint)
    }
}

fn is_within(path: &str, folder: &str) -> bool {
    path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

fn is_plain_path(path: &str) -> bool {
    path.starts_with('/')
        && path.chars().all(|c| c.is_ascii_alphanumeric() || "/._-+".contains(c))
        && path.split('/').all(|part| part != "." && part != "..")
}

pub fn parse_source(text: &str) -> Result<String, String> {
    let is_server = |host: &str| match host.strip_prefix('[').and_then(|h| h.strip_suffix(']')) {
        Some(address) => address.parse::<std::net::Ipv6Addr>().is_ok(),
        None => is_name(host, "._-", 253),
    };
    match text.split_once(":/") {
        Some((host, path))
            if is_server(host)
                && text.len() <= 1024
                && !path.starts_with('/')
                && is_plain_path(&format!("/{path}")) =>
        {
            Ok(text.into())
        }
        _ => Err("an NFS source is HOST:/PATH, in letters, digits and . _ - + /".into()),
    }
}

pub fn parse_mountpoint(text: &str) -> Result<String, String> {
    let path: String =
        text.split('/').filter(|part| !part.is_empty()).flat_map(|part| ["/", part]).collect();
    // The unit's name is the escaped path, and must fit a file name.
    let unit_name_length = path.len() + 3 * path.matches(['-', '+', '.']).count();
    if !is_plain_path(text) || unit_name_length > 230 {
        return Err("a mount point is a short absolute path in letters, digits and . _ - +".into());
    }
    if path.is_empty()
        || RESERVED.contains(&path.as_str())
        || RESERVED_TREES.iter().any(|tree| is_within(&path, tree) || is_within(tree, &path))
    {
        return Err(format!("the system needs {text}; choose another mount point"));
    }
    Ok(path)
}

pub fn parse_options(text: &str) -> Result<String, String> {
    for option in text.split(',') {
        if !is_name(option.trim_start_matches('_'), "=._:-", 128) {
            return Err("mount options are words such as ro or vers=3, with commas between".into());
        }
        let name = option.split('=').next().unwrap_or(option).to_ascii_lowercase();
        if name.starts_with("x-") || ["fstype", "bind", "rbind", "remount"].contains(&&*name) {
            return Err(format!("`{option}` is not an NFS option"));
        }
    }
    Ok(text.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sources() {
        for good in ["filer:/", "10.0.0.2:/vol1/a_b", "[fd20::1]:/x"] {
            assert_eq!(parse_source(good).as_deref(), Ok(good));
        }
        for bad in ["filer", "-o:/x", "f:/a b", "f:/%H", "f:/a/../b", "f:/$x", "nfs://f/x", "f:/&"]
        {
            assert!(parse_source(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn mount_points() {
        assert_eq!(parse_mountpoint("/data//sets/").as_deref(), Ok("/data/sets"));
        for bad in ["/", "data", "/etc/slurm", "//usr/", "/usr/local", "/var", "/a/../etc", "/a\\b"]
        {
            assert!(parse_mountpoint(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn options() {
        assert!(parse_options("ro,vers=4.1,_netdev").is_ok());
        for bad in ["ro,", "-fstype=bind", "fstype=ext4", "x-systemd.requires=a", "a\nb"] {
            assert!(parse_options(bad).is_err(), "{bad}");
        }
    }
}
