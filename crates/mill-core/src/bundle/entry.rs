//! One member of a bundle.

use std::path::PathBuf;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Entry {
    Folder,
    File { mode: u32, contents: Vec<u8> },
    Link(PathBuf),
}
