//! A run of `mill`, and what it printed.

use std::fmt;
use std::fs::{self, File};
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

use super::{TIMEOUT, assert_has};

/// It is killed when dropped.
pub struct Running {
    child: Child,
    output: TempDir,
}

pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        let output = TempDir::new().unwrap();
        let file = |name| File::create(output.path().join(name)).unwrap();
        let child = command.stdin(Stdio::null()).stdout(file("out")).stderr(file("err")).spawn();
        Self { child: child.unwrap(), output }
    }

    /// Waits until standard error has `text`.
    #[track_caller]
    pub fn wait_for(&mut self, text: &str) {
        let so_far = self.wait_until(|so_far| so_far.stderr.contains(text));
        assert_has(&so_far.stderr, &[text]);
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    #[track_caller]
    pub fn finish(mut self) -> Outcome {
        self.wait_until(|_| false)
    }

    /// Or until it has ended.
    #[track_caller]
    fn wait_until(&mut self, condition: impl Fn(&Outcome) -> bool) -> Outcome {
        let started = Instant::now();
        loop {
            let status = self.child.try_wait().unwrap();
            let read = |name| fs::read_to_string(self.output.path().join(name)).unwrap();
            let code = status.and_then(|status| status.code());
            let so_far = Outcome { code, stdout: read("out"), stderr: read("err") };
            if status.is_some() || condition(&so_far) {
                return so_far;
            }
            assert!(started.elapsed() < TIMEOUT, "it is stuck: {so_far}");
            thread::sleep(Duration::from_millis(5));
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Outcome {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{self}");
        self
    }

    #[track_caller]
    pub fn succeeds(self) -> Self {
        self.exits(0)
    }

    /// On either stream, with runs of spaces as one.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        let all = self.to_string();
        let words: Vec<_> = all.split(' ').filter(|word| !word.is_empty()).collect();
        assert_has(&words.join(" "), &[text]);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self}"))
    }

    /// Each such as `live update disk hpc-data`.
    #[track_caller]
    pub fn changes(&self) -> Vec<String> {
        self.rows("changes", &["effect", "verb", "kind", "name"])
    }

    /// These fields of each entry of an array.
    #[track_caller]
    pub fn rows(&self, array: &str, fields: &[&str]) -> Vec<String> {
        let word = |value: &Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
        let row =
            |entry: &Value| Vec::from_iter(fields.iter().map(|key| word(&entry[key]))).join(" ");
        self.json()[array].as_array().unwrap().iter().map(row).collect()
    }

    /// The messages of the findings of that kind, of which there must be one.
    #[track_caller]
    pub fn finding(&self, severity: &str, code: &str) -> String {
        let mut rows = self.rows("findings", &["severity", "code", "message"]);
        rows.retain(|row| row.starts_with(&format!("{severity} {code} ")));
        assert!(!rows.is_empty(), "no {severity} {code}: {self}");
        rows.join("\n")
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "exit code {:?}\n{}{}", self.code, self.stderr, self.stdout)
    }
}
