//! The repository's files, and the real binary in a scratch folder.

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use gce_emulator::VmHandle;
use serde_json::Value;
use tempfile::TempDir;

/// An n2-standard-4, as `slurmd -C` prints it, with the memory still to follow.
pub const MACHINE: &str =
    "NodeName=any CPUs=4 Boards=1 SocketsPerBoard=1 CoresPerSocket=2 ThreadsPerCore=2 RealMemory=";

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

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

pub struct Scratch {
    folder: TempDir,
    endpoints: Vec<(String, String)>,
}

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Scratch {
    pub fn new() -> Self {
        let nowhere =
            [("GCE_METADATA_HOST", "127.0.0.1:1"), ("MILL_API_ENDPOINT", "http://127.0.0.1:1")];
        let endpoints = nowhere.map(|(name, value)| (name.into(), value.into())).into();
        Self { folder: TempDir::new().unwrap(), endpoints }
    }

    /// On a VM of the emulator.
    pub fn on(self, vm: &VmHandle) -> Self {
        let endpoints = vm.env().into_iter().map(|(name, value)| (name.into(), value)).collect();
        Self { endpoints, ..self }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn with(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self
    }

    /// With the starter config in `config`.
    pub fn starter() -> Self {
        let folder = "examples/starter-config";
        files_in(folder).iter().fold(Self::new(), |scratch, file| {
            let name = file.strip_prefix(folder).unwrap().display();
            scratch.with(&format!("config/{name}"), read(file))
        })
    }

    /// With no Slurm on the path, and nothing in the environment that could lead to a cloud.
    pub fn run(&self, words: &str) -> Ran {
        let mut command = Command::new(env!("CARGO_BIN_EXE_mill-agent"));
        command.args(words.split(' ')).current_dir(&self.folder).env_clear();
        command.env("TMPDIR", self.folder.path()).env("PATH", self.path("bin"));
        let output = command.envs(self.endpoints.clone()).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        let code = output.status.code().unwrap();
        Ran { code, stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    pub fn json(&self, words: &str) -> Value {
        let ran = self.run(&format!("{words} --json"));
        serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("not JSON: {ran:?}"))
    }
}

/// The commands that do something, each with the words that name it, such as `config pack`.
pub fn commands() -> Vec<(String, clap::Command)> {
    fn below(parent: &clap::Command, prefix: &str) -> Vec<(String, clap::Command)> {
        let each = |command: &clap::Command| {
            let name = format!("{prefix}{}", command.get_name());
            match command.has_subcommands() {
                true => below(command, &format!("{name} ")),
                false => vec![(name, command.clone())],
            }
        };
        parent.get_subcommands().flat_map(each).collect()
    }
    below(&mill_agent::command(), "")
}
