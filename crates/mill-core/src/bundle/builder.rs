//! Gathers a bundle's entries into a tree, under the rules that they must meet.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use super::entry::Entry;
use super::tree::{Tree, is_private};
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
    entries: BTreeMap<PathBuf, Entry>,
    /// The entries reserved, of which some may replace others.
    count: usize,
    bytes: u64,
}

impl Builder {
    /// Counts an entry against the limits, before its contents are read.
    pub fn reserve(&mut self, path: &Path, size: u64) -> Result<(), String> {
        // An archive's first entry doesn't count if it is `./`, the folder itself.
        self.count += usize::from(self.count > 0 || !self.entries.is_empty() || path != ".");
        self.entries.entry(PathBuf::new()).or_insert(Entry::Folder);
        self.count_bytes(path, size)
    }

    fn count_bytes(&mut self, path: &Path, size: u64) -> Result<(), String> {
        self.bytes = self.bytes.saturating_add(size);
        self.check_limits(path)
    }

    fn check_limits(&self, path: &Path) -> Result<(), String> {
        if self.bytes > MAX_BYTES {
            Err(named(path, &too_large()))
        } else if self.count > MAX_ENTRIES || self.entries.len() > MAX_ENTRIES + 1 {
            Err(named(path, "it takes the bundle past the limit of 10,000 entries"))
        } else {
            Ok(())
        }
    }

    /// As in tar, a later file replaces an earlier one of the same name.
    pub fn add(&mut self, written: &Path, entry: Entry) -> Result<(), String> {
        let path = plain(written).map_err(|problem| named(written, problem))?;
        if path.iter().any(is_macos_litter) {
            return Ok(());
        }
        for folder in path.ancestors().skip(1) {
            if *self.entries.entry(folder.into()).or_insert(Entry::Folder) != Entry::Folder {
                let problem = format!("it lies below `{}`, a link or file", folder.display());
                return Err(named(written, &problem));
            }
        }
        let is_folder = entry == Entry::Folder;
        if self.entries.insert(path, entry).is_some_and(|old| (old == Entry::Folder) != is_folder) {
            return Err(named(written, "it is both a folder and a file or link"));
        }
        self.check_limits(written)
    }

    /// A hard link becomes a copy.
    pub fn add_copy(&mut self, written: &Path, target: &Path) -> Result<(), String> {
        let original = plain(target).unwrap_or_default();
        let Some(Entry::File { contents, .. }) = self.entries.get(&original) else {
            return Err(named(written, "it is a hard link to something outside the bundle"));
        };
        self.count_bytes(written, contents.len() as u64)?;
        self.entries.get(&original).cloned().map_or(Ok(()), |entry| self.add(written, entry))
    }

    pub fn finish(self) -> Result<Tree, String> {
        let (tree, bad_links) = self.finish_without_bad_links();
        match bad_links.first() {
            Some((path, problem)) => Err(named(path, problem)),
            None => tree.require_slurm_conf().map(|()| tree),
        }
    }

    /// The tree, and the links that had to be taken out of it, each with its fault.
    pub(super) fn finish_without_bad_links(mut self) -> (Tree, Vec<(PathBuf, &'static str)>) {
        self.entries.remove(Path::new(""));
        let mut entries = without_enclosing_folder(self.entries);
        entries.retain(|path, _| !path.starts_with(REVISION_FILE));
        for (path, entry) in &mut entries {
            if let Entry::File { mode, .. } = entry {
                *mode = safe_mode(path, *mode);
            }
        }
        let all_links = entries.iter().filter(|(_, entry)| matches!(entry, Entry::Link(_)));
        let bad_links: Vec<_> = all_links
            .filter_map(|(path, _)| Some((path.clone(), links::resolve(&entries, path).err()?)))
            .collect();
        for (path, _) in &bad_links {
            entries.remove(path);
        }
        (Tree(entries), bad_links)
    }
}

impl Tree {
    /// A tree of files that are not executable, by their paths.
    pub fn from_files<'a>(
        files: impl IntoIterator<Item = (&'a str, &'a [u8])>,
    ) -> Result<Self, String> {
        let mut builder = Builder::default();
        for (path, contents) in files {
            builder.reserve(Path::new(path), contents.len() as u64)?;
            builder.add(Path::new(path), Entry::File { mode: 0o644, contents: contents.into() })?;
        }
        builder.finish()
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

pub fn is_macos_litter(name: &OsStr) -> bool {
    name.as_bytes().starts_with(b"._") || name == ".DS_Store" || name == "__MACOSX"
}

fn without_enclosing_folder(entries: BTreeMap<PathBuf, Entry>) -> BTreeMap<PathBuf, Entry> {
    let top = match entries.first_key_value() {
        Some((top, Entry::Folder)) if entries.keys().all(|path| path.starts_with(top)) => {
            top.clone()
        }
        _ => return entries,
    };
    let inside = entries.into_iter().skip(1);
    inside.filter_map(|(path, entry)| Some((path.strip_prefix(&top).ok()?.into(), entry))).collect()
}

/// Root runs a bundle's files, so only root may change them. Every Slurm command reads the `.conf`
/// files, so those are readable whatever the packer's umask was.
fn safe_mode(path: &Path, mode: u32) -> u32 {
    let is_shared = path.extension().is_some_and(|end| end == "conf" || end == "gclass");
    match (is_private(path), is_shared) {
        (true, _) => 0o600,
        (false, true) => mode & 0o755 | 0o644,
        (false, false) => mode & 0o755 | 0o600,
    }
}
