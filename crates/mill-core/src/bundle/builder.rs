//! Gathers a bundle's entries into a tree, under the rules that they must meet.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use super::tree::{Entry, Tree, is_private};
use super::{REVISION_FILE, links};
use crate::text::one_line;

pub const MAX_BYTES: u64 = 64 << 20;
pub const MAX_ENTRIES: usize = 10_000;
const MAX_PATH_BYTES: usize = 1024;

pub fn named(path: &Path, problem: &str) -> String {
    format!("entry `{}`: {problem}", one_line(&path.to_string_lossy(), 200))
}

pub fn too_large() -> String {
    format!("it takes the bundle past the limit of {} MiB unpacked", MAX_BYTES >> 20)
}

#[derive(Default)]
pub struct Builder {
    nodes: BTreeMap<PathBuf, Entry>,
    /// As reserved, since a first pass keeps no contents.
    sizes: BTreeMap<PathBuf, u64>,
    entries: usize,
    bytes: u64,
}

impl Builder {
    /// Counts an entry against the limits, before its contents are read.
    pub fn reserve(&mut self, path: &Path, size: u64) -> Result<(), String> {
        // The archive's own `./` is free, once.
        self.entries += usize::from(self.entries > 0 || !self.nodes.is_empty() || path != ".");
        self.nodes.entry(PathBuf::new()).or_insert(Entry::Folder);
        self.count_bytes(path, size)
    }

    fn count_bytes(&mut self, path: &Path, size: u64) -> Result<(), String> {
        self.bytes = self.bytes.saturating_add(size);
        self.sizes.extend(plain(path).map(|path| (path, size)));
        self.check_limits(path)
    }

    fn check_limits(&self, path: &Path) -> Result<(), String> {
        if self.bytes > MAX_BYTES {
            Err(named(path, &too_large()))
        } else if self.entries > MAX_ENTRIES || self.nodes.len() > MAX_ENTRIES + 1 {
            Err(named(path, "it takes the bundle past the limit of 10,000 entries"))
        } else {
            Ok(())
        }
    }

    /// As in tar, a later file replaces an earlier one of the same name.
    pub fn add(&mut self, written: &Path, node: Entry) -> Result<(), String> {
        let path = plain(written).map_err(|problem| named(written, problem))?;
        if path.iter().any(|part| is_macos_litter(part.as_bytes())) {
            return Ok(());
        }
        for folder in path.ancestors().skip(1) {
            if *self.nodes.entry(folder.into()).or_insert(Entry::Folder) != Entry::Folder {
                let problem = format!("it lies below `{}`, a link or file", folder.display());
                return Err(named(written, &problem));
            }
        }
        let is_folder = node == Entry::Folder;
        if self.nodes.insert(path, node).is_some_and(|old| (old == Entry::Folder) != is_folder) {
            return Err(named(written, "it is both a folder and a file or link"));
        }
        self.check_limits(written)
    }

    /// A hard link becomes a copy.
    pub fn add_copy(&mut self, written: &Path, target: &Path) -> Result<(), String> {
        let original = plain(target).unwrap_or_default();
        if !matches!(self.nodes.get(&original), Some(Entry::File { .. })) {
            return Err(named(written, "it is a hard link to something outside the bundle"));
        }
        self.count_bytes(written, self.sizes.get(&original).copied().unwrap_or(0))?;
        self.nodes.get(&original).cloned().map_or(Ok(()), |node| self.add(written, node))
    }

    pub fn finish(mut self) -> Result<Tree, String> {
        self.nodes.remove(Path::new(""));
        let mut nodes = without_enclosing_folder(self.nodes);
        nodes.retain(|path, _| !path.starts_with(REVISION_FILE));
        for (path, node) in &mut nodes {
            if let Entry::File { mode, .. } = node {
                *mode = safe_mode(path, *mode);
            }
        }
        for (path, _) in nodes.iter().filter(|(_, node)| matches!(node, Entry::Link(_))) {
            links::resolve(&nodes, path).map_err(|problem| named(path, problem))?;
        }
        let slurm_conf = links::resolve(&nodes, Path::new("slurm.conf")).ok();
        match slurm_conf.and_then(|path| nodes.get(&path)) {
            Some(Entry::File { .. }) => Ok(Tree(nodes)),
            _ => Err("it has no slurm.conf at its top".into()),
        }
    }
}

fn plain(path: &Path) -> Result<PathBuf, &'static str> {
    let bytes = path.as_os_str().as_bytes();
    if bytes.len() > MAX_PATH_BYTES || bytes.contains(&0) || path.iter().any(|p| p.len() > 255) {
        return Err("its name is too long or malformed");
    }
    let parts = path.components().filter(|part| *part != Component::CurDir);
    parts
        .map(|part| match part {
            Component::Normal(name) => Ok(name),
            _ => Err("its path leaves the config folder"),
        })
        .collect()
}

fn is_macos_litter(name: &[u8]) -> bool {
    name.starts_with(b"._") || name == b".DS_Store" || name == b"__MACOSX"
}

fn without_enclosing_folder(nodes: BTreeMap<PathBuf, Entry>) -> BTreeMap<PathBuf, Entry> {
    let top = match nodes.first_key_value() {
        Some((top, Entry::Folder)) if nodes.keys().all(|path| path.starts_with(top)) => top.clone(),
        _ => return nodes,
    };
    let inside = nodes.into_iter().skip(1);
    inside.filter_map(|(path, node)| Some((path.strip_prefix(&top).ok()?.into(), node))).collect()
}

/// Root runs these files, so only root may change them. Every Slurm command reads the `.conf`
/// files, so those are readable whatever the packer's umask was.
fn safe_mode(path: &Path, mode: u32) -> u32 {
    let is_shared = path.extension().is_some_and(|end| end == "conf" || end == "gclass");
    match (is_private(path), is_shared) {
        (true, _) => 0o600,
        (false, true) => mode & 0o755 | 0o644,
        (false, false) => mode & 0o755 | 0o600,
    }
}
