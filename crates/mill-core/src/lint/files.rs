//! A bundle's files, as Slurm will find them on a node. Nothing on this machine is looked at.

use std::io::{self, ErrorKind};
use std::path::{Component, Path};

use crate::bundle::{Entry, Tree, is_editor_file, is_never_packed};
use crate::slurm::{CONFIG_DIR, FileKind, Folder};
use crate::text::decode_keeping_bom;

pub struct Installed<'a>(pub &'a Tree);

impl Installed<'_> {
    fn entry(&self, path: &Path) -> io::Result<&Entry> {
        let ways_back = [CONFIG_DIR, "../slurm", "../../etc/slurm"];
        let inside =
            ways_back.iter().find_map(|start| path.strip_prefix(start).ok()).unwrap_or(path);
        self.0.find(inside).ok_or_else(|| io::Error::new(ErrorKind::NotFound, why_absent(inside)))
    }
}

fn why_absent(path: &Path) -> String {
    let step = |depth: usize, part| match part {
        Component::ParentDir => depth.checked_sub(1),
        Component::Normal(_) => Some(depth + 1),
        _ => Some(depth),
    };
    let is_left_out = path.iter().any(is_never_packed)
        || path.file_name().is_some_and(|name| is_editor_file(&name.to_string_lossy()));
    if path.is_absolute() {
        format!(
            "it is outside {CONFIG_DIR}, so the bundle doesn't bring it, and each machine must have it"
        )
    } else if path.components().try_fold(0, step).is_none() {
        "it is outside the folder, so no node gets it; move it in, or give its absolute path on the nodes".into()
    } else if is_left_out {
        "`config pack` leaves out a file of that name; rename it".into()
    } else {
        "the folder has no such file".into()
    }
}

impl Folder for Installed<'_> {
    fn read(&self, path: &Path) -> io::Result<String> {
        Ok(match self.entry(path)? {
            Entry::File { contents, .. } => decode_keeping_bom(contents).into_owned(),
            // To Slurm a folder is an empty file.
            _ => String::new(),
        })
    }

    fn kind(&self, path: &Path) -> io::Result<FileKind> {
        Ok(match self.entry(path)? {
            Entry::File { mode, .. } => FileKind::of_file(*mode),
            _ => FileKind::Folder,
        })
    }

    fn list(&self, folder: &Path) -> Vec<String> {
        self.0.names_in(folder)
    }
}
