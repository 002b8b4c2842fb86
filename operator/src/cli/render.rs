//! `render`: the Slurm config, as a folder that `mill-agent config pack` takes.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context as _, Result, ensure};
use mill_core::bundle::{ConfigFolder, Entry, Tree};
use mill_core::text::input;
use serde::Serialize;

use super::Context;
use crate::cluster_file::MAX_BYTES;
use crate::output::counted;
use crate::render::HEADER;

#[derive(clap::Args)]
pub struct Args {
    /// A new or empty folder, or one that an earlier `render` wrote
    #[arg(value_hint = clap::ValueHint::DirPath)]
    dir: PathBuf,
}

#[derive(Serialize)]
struct Report {
    folder: String,
    files: Vec<String>,
    changed: bool,
    /// Where the folder's earlier files are now.
    backup: Option<String>,
}

pub async fn run(Args { dir }: Args, context: &Context) -> Result<ExitCode> {
    let tree = context.cluster()?.slurm;
    let changed = !ConfigFolder::read(&dir).is_ok_and(|folder| folder.tree == tree);
    let backup = match changed {
        true => replace(&dir, &tree).with_context(|| format!("cannot write {}", dir.display()))?,
        false => None,
    };
    let files = tree.0.iter().filter(|(_, entry)| **entry != Entry::Folder);
    let report = Report {
        folder: dir.to_string_lossy().into(),
        files: files.map(|(path, _)| path.to_string_lossy().into()).collect(),
        changed,
        backup: backup.map(|path| path.to_string_lossy().into()),
    };
    context.output.report(&report, || {
        let note = match &report.backup {
            Some(backup) => format!("; the earlier ones are now in {backup}"),
            None if changed => String::new(),
            None => ", unchanged".into(),
        };
        format!("{}: {}{note}\n", report.folder, counted(report.files.len(), "file"))
    })?;
    Ok(ExitCode::SUCCESS)
}

/// The user may have edited the earlier files, so they are kept under a name not yet taken.
fn replace(dir: &Path, tree: &Tree) -> Result<Option<PathBuf>> {
    fs::create_dir_all(dir)?;
    if fs::read_dir(dir)?.next().is_none() {
        // Not swapped, since it may be the shell's current folder.
        write(dir, tree)?;
        return Ok(None);
    }
    let is_ours = input::read_text(&dir.join("slurm.conf"), 2 * MAX_BYTES)
        .is_ok_and(|text| text.starts_with(HEADER));
    ensure!(
        is_ours,
        "it has files that `mill render` did not put there; name a new or empty folder"
    );

    let dir = dir.canonicalize()?;
    let staging = tempfile::tempdir_in(dir.parent().unwrap_or(&dir))?;
    let new = staging.path().join("new");
    fs::create_dir(&new)?;
    write(&new, tree)?;
    let (mut backup, mut number) = (dir.with_added_extension("bak"), 1);
    while backup.symlink_metadata().is_ok() {
        number += 1;
        backup = dir.with_added_extension(format!("bak{number}"));
    }
    fs::rename(&dir, &backup)?;
    fs::rename(&new, &dir)?;
    Ok(Some(backup))
}

fn write(dir: &Path, tree: &Tree) -> io::Result<()> {
    // slurm.conf is first, so that a run that was cut short is known for one of ours.
    let (first, rest): (Vec<_>, Vec<_>) =
        tree.0.iter().partition(|(path, _)| *path == Path::new("slurm.conf"));
    first.into_iter().chain(rest).try_for_each(|(path, entry)| match (dir.join(path), entry) {
        (path, Entry::Folder) => fs::create_dir(path),
        (path, Entry::Link(target)) => symlink(target, path),
        (path, Entry::File { mode, contents }) => OpenOptions::new()
            .write(true)
            .create_new(true)
            .mode(*mode)
            .open(path)?
            .write_all(contents),
    })
}
