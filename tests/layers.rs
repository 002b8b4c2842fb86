//! Imports point down the list of layers in `docs/architecture.md`.

#![allow(clippy::unwrap_used, clippy::panic, reason = "these are tests")]

use std::fs;
use std::path::{Path, PathBuf};

/// A module may use itself and those in later rows. One workflow, `demo`, runs another.
const LAYERS: [&[&str]; 7] = [
    &["fuzzing"],
    &["cli"],
    &["demo"],
    &["boot", "bug_report", "power", "smoke", "wait", "watch"],
    &["steps"],
    &["bundle", "gce", "hardware", "host", "slurm"],
    &["model"],
];
const PURE: [&str; 2] = ["model", "slurm"];

fn depth(module: &str) -> usize {
    let depth = LAYERS.iter().position(|layer| layer.contains(&module));
    depth.unwrap_or_else(|| panic!("{module} is in no layer"))
}

fn sources(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let all = paths.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] });
    all.filter(|path| path.extension().is_some_and(|end| end == "rs")).collect()
}

/// Each module's name, with the path and text of each of its files.
fn files() -> Vec<(String, PathBuf, String)> {
    let top = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let in_modules = sources(&top).into_iter().filter(|path| path.parent() != Some(&top));
    let file = |path: PathBuf| {
        let module =
            path.strip_prefix(&top).unwrap().iter().next().unwrap().to_str().unwrap().into();
        let text = fs::read_to_string(&path).unwrap();
        (module, path, text)
    };
    in_modules.map(file).collect()
}

/// The modules in `crate::one` and `crate::{one, two::item}`.
fn imports(text: &str) -> impl Iterator<Item = &str> {
    let paths = text.split("crate::").skip(1).flat_map(|rest| match rest.strip_prefix('{') {
        Some(list) => list.split('}').next().unwrap().split(',').collect(),
        None => vec![rest],
    });
    paths.map(|path| path.trim().split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap())
}

#[test]
fn imports_point_down() {
    let files = files();
    assert!(files.len() > 100);
    for (module, path, text) in files {
        for used in imports(&text).filter(|used| *used != module) {
            assert!(depth(used) > depth(&module), "{} uses {used}", path.display());
        }
    }
}

#[test]
fn pure_modules_leave_the_machine_alone() {
    for (_, path, text) in files().iter().filter(|file| PURE.contains(&file.0.as_str())) {
        let product = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        for word in ["std::fs", "std::process", "std::env", "tokio::", "nix::"] {
            assert!(!product.contains(word), "{} uses {word}", path.display());
        }
    }
}
