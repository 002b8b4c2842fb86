//! The real binary in a scratch folder.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use mill::cluster_file::{self, Cluster};
use serde_json::Value;
use tempfile::TempDir;

pub const FILE: &str = "hpc.cluster.yaml";
pub const HEAD: &str = "name: hpc\nproject: my-project\nzone: us-central1-a\n";
pub const NODES: &str = "nodes:\n  std: {machine-type: n2-standard-4, count: 8}\n";

/// A whole file: `text`, and each required key that it lacks.
pub fn completed(text: &str) -> String {
    let has =
        |part: &str| text.lines().any(|line| line.split(':').next() == part.split(':').next());
    let parts = HEAD.split_inclusive('\n').chain([NODES]).filter(|part| !has(part));
    format!("{}{text}\n", parts.collect::<String>())
}

/// What the rest of `mill` gets from a file with no findings.
#[track_caller]
pub fn cluster(text: &str) -> Cluster {
    let checked = cluster_file::check(FILE, &completed(text), None);
    assert!(checked.diagnostics.is_empty(), "{:#?}", checked.diagnostics);
    checked.cluster.unwrap()
}

pub struct Scratch(TempDir);

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Scratch {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// With a cluster file that is [`completed`].
    pub fn of(text: &str) -> Self {
        Self::new().with(FILE, completed(text))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn with(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn command(&self, words: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_mill"));
        command.args(words.split(' ')).current_dir(&self.0).env_clear().stdin(Stdio::null());
        command
    }

    pub fn run(&self, words: &str) -> Ran {
        let output = self.command(words).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ran {
            code: output.status.code().unwrap(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    pub fn json(&self, words: &str) -> Value {
        let ran = self.run(&format!("{words} --json"));
        serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("not JSON: {ran:?}"))
    }

    pub fn findings(&self) -> Vec<Value> {
        self.json("check")["findings"].as_array().unwrap().clone()
    }

    /// Renders into `out`, with no findings.
    #[track_caller]
    pub fn rendered(self) -> Self {
        let ran = self.run("render out");
        assert_eq!((ran.code, ran.stderr.as_str()), (0, ""));
        self
    }
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in:\n{text}");
}
