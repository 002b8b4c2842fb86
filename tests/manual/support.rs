//! The repository's files, and the binary's commands.

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::fs;
use std::path::{Path, PathBuf};

pub use crate::binary::{Ran, Scratch, repository};

/// An n2-standard-4, as `slurmd -C` prints it, with the memory still to follow.
pub const MACHINE: &str =
    "NodeName=any CPUs=4 Boards=1 SocketsPerBoard=1 CoresPerSocket=2 ThreadsPerCore=2 RealMemory=";

pub fn read(path: impl AsRef<Path>) -> String {
    let path = repository().join(path);
    fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

/// The files below a folder of the repository, without hidden ones and build output.
pub fn files_in(folder: impl AsRef<Path>) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in fs::read_dir(repository().join(&folder)).unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        match entry.file_type().unwrap().is_dir() {
            _ if name.starts_with('.') || name == "target" => {}
            true => files.extend(files_in(folder.as_ref().join(name))),
            false => files.push(folder.as_ref().join(name)),
        }
    }
    files
}

#[track_caller]
pub fn assert_same<T: Ord + Debug>(
    documented: impl IntoIterator<Item = T>,
    real: impl IntoIterator<Item = T>,
) {
    let (documented, real) = (BTreeSet::from_iter(documented), BTreeSet::from_iter(real));
    assert!(
        documented == real && !real.is_empty(),
        "missing from the manual: {:?}\nonly in the manual: {:?}",
        Vec::from_iter(real.difference(&documented)),
        Vec::from_iter(documented.difference(&real)),
    );
}

/// The commands that do something, each with the words that name it, such as `config pack`.
pub fn commands() -> Vec<(String, clap::Command)> {
    crate::program_files::commands(&mill_agent::command())
}
