//! The folder that holds slurm.conf, be it on a disk or in a bundle.

use std::io;
use std::path::Path;

pub type Files<'a> = &'a dyn Folder;

/// Paths are relative to the folder, and links are followed. Only an Include that leaves
/// [`CONFIG_DIR`](super::CONFIG_DIR) makes an absolute one.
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
