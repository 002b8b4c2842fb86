//! The folder that holds slurm.conf, be it on a disk or in a bundle.

use std::io;
use std::path::{Component, Path, PathBuf};

use super::CONFIG_DIR;

pub type Files<'a> = &'a dyn Folder;

/// Paths are relative to the folder, and links are followed. Only an Include that leaves
/// [`CONFIG_DIR`] makes an absolute one.
pub trait Folder {
    fn read(&self, path: &Path) -> io::Result<String>;

    fn kind(&self, path: &Path) -> io::Result<FileKind>;

    /// The names in a folder, in any order. A folder that can't be read has none.
    fn list(&self, folder: &Path) -> Vec<String>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    Folder,
    /// A file with a run bit.
    Program,
    Plain,
}

impl FileKind {
    pub fn of_file(mode: u32) -> Self {
        if mode & 0o111 == 0 { Self::Plain } else { Self::Program }
    }
}

/// A function that gives texts stands for a folder of plain files.
impl<F: Fn(&Path) -> io::Result<String>> Folder for F {
    fn read(&self, path: &Path) -> io::Result<String> {
        self(path)
    }

    fn kind(&self, path: &Path) -> io::Result<FileKind> {
        self(path).map(|_| FileKind::Plain)
    }

    fn list(&self, _: &Path) -> Vec<String> {
        Vec::new()
    }
}

/// Where a path in the config leads.
pub(crate) enum Place {
    /// Relative to the folder.
    Inside(PathBuf),
    Outside(String),
}

impl Place {
    /// A relative path is taken from the folder.
    pub fn of(path: &str) -> Self {
        let path = normalized(&Path::new(CONFIG_DIR).join(path));
        match path.strip_prefix(CONFIG_DIR) {
            Ok(inside) => Self::Inside(inside.into()),
            Err(_) => Self::Outside(path.display().to_string()),
        }
    }
}

/// An absolute path without its `//`, `.` and `..`. Links aren't known here.
pub(crate) fn normalized(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => drop(plain.pop()),
            part => plain.push(part),
        }
    }
    plain
}

pub(crate) fn is_pattern(path: &str) -> bool {
    path.contains(['*', '?', '['])
}

/// What a shell pattern matches, in order. `None` unless it only has `*` in its last part.
pub(crate) fn glob(files: Files, pattern: &Path) -> Option<Vec<PathBuf>> {
    let (folder, wanted) = (pattern.parent()?, pattern.file_name()?.to_str()?);
    if is_pattern(folder.to_str()?) || wanted.contains(['?', '[']) {
        return None;
    }
    let mut names = files.list(folder);
    names.retain(|name| matches(wanted, name) && name.starts_with('.') == wanted.starts_with('.'));
    names.sort_unstable();
    Some(names.iter().map(|name| folder.join(name)).collect())
}

fn matches(pattern: &str, name: &str) -> bool {
    let mut pieces = pattern.split('*');
    let rest = pieces.next().and_then(|start| name.strip_prefix(start));
    let Some(end) = pieces.next_back() else { return pattern == name };
    let middle = rest.and_then(|rest| rest.strip_suffix(end));
    middle
        .and_then(|text| pieces.try_fold(text, |text, piece| Some(text.split_once(piece)?.1)))
        .is_some()
}
