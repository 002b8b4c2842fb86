//! Tells the files that hold keys or passwords. Any job can read a bundle.

use std::path::{Path, PathBuf};

use super::entry::Entry;
use super::leftovers::is_leftover;
use super::tree::{PRIVATE_FILES, Tree};
use crate::text::decode;

/// The extensions of files that are about a secret, or hold it encrypted.
const HARMLESS: [&str; 15] = [
    "example", "sample", "template", "tmpl", "j2", "in", "md", "sh", "py", "pub", "sha256", "gpg",
    "asc", "age", "enc",
];

impl Tree {
    pub fn secret_files(&self) -> impl Iterator<Item = &Path> {
        // A link with a secret's name gives away the file that it leads to.
        let holds_one = |(path, entry): &(&PathBuf, &Entry)| match (entry, self.find(path)) {
            (Entry::File { contents, .. }, _) => is_secret(path, contents),
            (Entry::Link(_), Some(Entry::File { .. })) => is_secret(path, &[]),
            _ => false,
        };
        self.0.iter().filter(holds_one).map(|(path, _)| path.as_path())
    }
}

pub(super) fn is_secret(path: &Path, contents: &[u8]) -> bool {
    let (name, text) = (path.file_name().unwrap_or_default().to_string_lossy(), decode(contents));
    let is_harmless = text.starts_with("#!")
        || name.rsplit_once('.').is_some_and(|(_, extension)| HARMLESS.contains(&extension));
    PRIVATE_FILES.contains(&&*name)
        || text.contains("PRIVATE KEY-----")
        || (!is_harmless && (is_named_after_one(&name) || text.lines().any(sets_password)))
}

/// Such as `munge.key.2025`, `.slurmdbd.conf.swp` or `munge (1).key`.
fn is_named_after_one(name: &str) -> bool {
    let lower = name.to_ascii_lowercase();
    PRIVATE_FILES.iter().any(|private| {
        let (stem, extension) = private.split_at(private.rfind('.').unwrap_or(0));
        let is_same_kind = match is_leftover(name) {
            true => lower.contains(extension),
            false => extension != ".conf" && lower.ends_with(extension),
        };
        lower.contains(private) || (lower.contains(stem) && is_same_kind)
    })
}

/// slurmdbd's password for its database, unless the value is a placeholder or a socket's path.
fn sets_password(line: &str) -> bool {
    line.split_once('=').is_some_and(|(key, value)| {
        key.trim().eq_ignore_ascii_case("StoragePass")
            && value.trim().trim_start_matches('"').starts_with(|c| !"$<{@%/#\"".contains(c))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_of_a_secret_is_one() {
        for name in [
            "slurmdbd.conf~",
            "munge.key.bak",
            ".slurmdbd.conf.swp",
            "#slurmdbd.conf#",
            "old/munge.key.2025",
            "slurmdbd (1).conf",
            "munge_old.key",
            "MUNGE.KEY",
            "jwt_hs256.key.orig",
            "slurm.key.b64",
        ] {
            assert!(is_secret(Path::new(name), b"x"), "{name}");
        }
    }

    #[test]
    fn contents_give_a_secret_away_under_any_name() {
        let pem: Vec<u8> = "\u{feff}-----BEGIN PRIVATE KEY-----"
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect();
        assert!(is_secret(Path::new("notes.md"), &pem));
        assert!(is_secret(Path::new("db.conf"), b"DbdHost=a\r\n storagepass = hunter2\r\n"));
    }

    #[test]
    fn files_about_secrets_are_not() {
        for (name, contents) in [
            ("slurm.conf.bak", "AccountingStoragePass=/run/munge/munge.socket.2"),
            ("slurmdbd.conf.example", "StoragePass=password"),
            ("slurmdbd-logrotate.conf", "weekly"),
            ("db.conf", "StoragePass=${PASSWORD}\n#StoragePass=x\nStoragePass="),
            ("10-fetch-munge.key", "#!/bin/sh\n"),
        ] {
            assert!(!is_secret(Path::new(name), contents.as_bytes()), "{name}");
        }
    }
}
