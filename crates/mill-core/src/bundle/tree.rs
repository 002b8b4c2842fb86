//! A bundle's files in memory.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use ring::digest;

/// Keys that an administrator may keep beside the config; an install leaves them in place.
pub const LOCAL_KEYS: [&str; 2] = ["slurm.key", "slurm.jwks"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Entry {
    Folder,
    File { mode: u32, contents: Vec<u8> },
    Link(PathBuf),
}

/// Paths are relative and plain, each folder comes before its contents, and no link leads out.
#[derive(Debug, PartialEq, Eq)]
pub struct Tree(pub BTreeMap<PathBuf, Entry>);

impl Tree {
    pub fn file_count(&self) -> usize {
        self.0.values().filter(|node| **node != Entry::Folder).count()
    }

    pub fn has(&self, path: &str) -> bool {
        self.0.contains_key(Path::new(path))
    }

    /// The files that only their owner may read.
    pub fn private_files(&self) -> impl Iterator<Item = &Path> {
        self.0.keys().map(PathBuf::as_path).filter(|path| is_private(path))
    }

    /// The files that hold keys or passwords, as far as a name or a PEM header tells.
    pub fn secret_files(&self) -> impl Iterator<Item = &Path> {
        let is_secret = |(path, node): &(&PathBuf, &Entry)| {
            let Entry::File { contents, .. } = node else { return false };
            let name = Path::new(path.file_name().unwrap_or_default());
            is_private(name) || String::from_utf8_lossy(contents).contains("PRIVATE KEY-----")
        };
        self.0.iter().filter(is_secret).map(|(path, _)| path.as_path())
    }

    /// For tests and the fuzzer: panics unless every path and link stays inside the tree.
    pub fn assert_safe(&self) {
        for (path, node) in &self.0 {
            assert!(path.components().all(|part| matches!(part, std::path::Component::Normal(_))));
            let mut folders = path.ancestors().skip(1).filter(|folder| *folder != "");
            assert!(folders.all(|folder| self.0.get(folder) == Some(&Entry::Folder)));
            assert!(!matches!(node, Entry::File { mode, .. } if mode & !0o755 != 0));
            assert!(!matches!(node, Entry::Link(target) if target.is_absolute()));
        }
    }

    pub(super) fn digest(&self) -> String {
        let mut hash = digest::Context::new(&digest::SHA256);
        for (path, node) in &self.0 {
            let (kind, bytes) = match node {
                Entry::Folder => (0, &[][..]),
                Entry::Link(target) => (1, target.as_os_str().as_bytes()),
                Entry::File { mode, contents } => (*mode, contents.as_slice()),
            };
            for part in [path.as_os_str().as_bytes(), &kind.to_be_bytes(), bytes] {
                hash.update(&(part.len() as u64).to_be_bytes());
                hash.update(part);
            }
        }
        hash.finish().as_ref().iter().take(8).map(|byte| format!("{byte:02x}")).collect()
    }
}

/// Slurm and munge refuse these when others can read them.
pub(super) fn is_private(path: &Path) -> bool {
    LOCAL_KEYS
        .iter()
        .chain(&["slurmdbd.conf", "jwt_hs256.key", "munge.key"])
        .any(|name| path == *name)
}
