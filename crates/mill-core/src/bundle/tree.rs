//! A bundle's files in memory.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use ring::digest;

use super::{Entry, links};

/// Slurm and munge refuse these when others can read them.
pub const PRIVATE_FILES: [&str; 5] =
    ["slurm.key", "slurm.jwks", "slurmdbd.conf", "jwt_hs256.key", "munge.key"];

/// Paths are relative and plain, each folder comes before its contents, and no link leads out.
#[derive(Clone, Debug, PartialEq, Eq)]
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

    /// Where `path` leads once links and `..` are followed, as the kernel will follow them.
    pub fn resolve(&self, path: &Path) -> Option<PathBuf> {
        let resolve = |path| links::resolve(&self.0, path).ok();
        let is_folder =
            |path: PathBuf| path == Path::new("") || self.0.get(&path) == Some(&Entry::Folder);
        let mut left_by_dots =
            path.ancestors().filter(|start| start.ends_with("..")).filter_map(Path::parent);
        left_by_dots.all(|folder| resolve(folder).is_some_and(is_folder)).then(|| resolve(path))?
    }

    /// The file or folder that `path` leads to.
    pub fn find(&self, path: &Path) -> Option<&Entry> {
        let path = self.resolve(path)?;
        if path == Path::new("") { Some(&Entry::Folder) } else { self.0.get(&path) }
    }

    /// What `path` leads to, and all that is in it.
    pub fn below(&self, path: &Path) -> impl Iterator<Item = (&PathBuf, &Entry)> {
        self.resolve(path).into_iter().flat_map(|top| {
            self.0.range(top.clone()..).take_while(move |(path, _)| path.starts_with(&top))
        })
    }

    /// The names in a folder, in order.
    pub fn names_in(&self, folder: &Path) -> Vec<String> {
        let top = self.resolve(folder);
        let paths =
            self.below(folder).map(|(path, _)| path).filter(|path| path.parent() == top.as_deref());
        paths.filter_map(|path| Some(path.file_name()?.to_string_lossy().into())).collect()
    }

    pub(super) fn require_slurm_conf(&self) -> Result<(), String> {
        match self.find(Path::new("slurm.conf")) {
            Some(Entry::File { .. }) => Ok(()),
            _ => Err("it has no slurm.conf at its top".into()),
        }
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

pub(super) fn is_private(path: &Path) -> bool {
    PRIVATE_FILES.iter().any(|name| path == *name)
}

/// Whether a file's name says that it holds a key or a password, in whichever folder.
pub fn has_secret_name(path: &Path) -> bool {
    let is_key =
        |end: &std::ffi::OsStr| ["key", "jwks", "keytab", "pem"].iter().any(|key| end == *key);
    is_private(Path::new(path.file_name().unwrap_or_default()))
        || path.extension().is_some_and(is_key)
}
