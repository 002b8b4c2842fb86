//! A config in a scratch folder, and the real binary run on it.

use std::process::Output;

use serde_json::Value;

use crate::binary::Scratch;

/// Three lines, so the first line of a test's own is line 4.
pub const HEAD: &str = "ClusterName=xc\nSlurmctldHost=xc-control\nGresTypes=gpu,cuda,gcecpu\n";
/// A c2-standard-4, as `slurmd -C` prints it, and the keys that describe it well.
pub const C2: &str = "NodeName=any CPUs=4 Boards=1 SocketsPerBoard=1 CoresPerSocket=2 \
                      ThreadsPerCore=2 RealMemory=16041";
pub const C2_KEYS: &str = "Sockets=1 CoresPerSocket=2 ThreadsPerCore=2 RealMemory=15880";

pub struct Cluster(pub Scratch);

impl Cluster {
    /// [`HEAD`], then `lines`, on a [`C2`].
    pub fn new(lines: &str) -> Self {
        Self(Scratch::new()).with("slurm.conf", format!("{HEAD}{lines}\n")).with("hardware", C2)
    }

    /// One good line for `n1`, with `keys` added.
    pub fn n1(keys: &str) -> Self {
        Self::new(&format!("NodeName=n1 {C2_KEYS} {keys}"))
    }

    /// The files and the machine of a case that was put to real Slurm.
    pub fn recorded(case: &Value) -> Self {
        let [sockets, cores, threads, memory, gpus] =
            ["sockets", "cores", "threads", "memory_mib", "gpus"]
                .map(|key| case["hardware"][key].as_u64().unwrap());
        let hardware = format!(
            "CPUs={} SocketsPerBoard={sockets} CoresPerSocket={cores} ThreadsPerCore={threads} \
             RealMemory={memory} Gres=gpu:{gpus}",
            sockets * cores * threads
        );
        let files = case["files"].as_object().unwrap().iter();
        files.fold(Self::new("").with("hardware", hardware), |cluster, (name, text)| {
            cluster.with(name, text.as_str().unwrap())
        })
    }

    pub fn with(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        Self(self.0.with(name, content))
    }

    pub fn with_gpus(self, gres: &str) -> Self {
        self.with("hardware", format!("{C2} Gres={gres}"))
    }

    /// With no Slurm on the path but what the test put in `bin`.
    pub fn run(&self, args: &[&str]) -> Output {
        self.0.command(args).output().unwrap()
    }

    pub fn run_check(&self, node: &str, more: &[&str]) -> Output {
        let args =
            ["check", "--slurm-conf", "slurm.conf", "--hardware", "hardware", "--node", node];
        self.run(&[&args, more].concat())
    }

    pub fn check(&self, node: &str) -> Report {
        self.check_as("24.11", node)
    }

    pub fn check_as(&self, version: &str, node: &str) -> Report {
        let output = self.run_check(node, &["--json", "--slurm-version", version]);
        let report = Report::of(&output);
        assert_eq!(output.status.code(), Some(i32::from(report.0["fit"] != true)), "{}", report.0);
        report
    }

    pub fn lint(&self, version: &str) -> Report {
        let output = self.run(&["config", "lint", ".", "--json", "--slurm-version", version]);
        let report = Report::of(&output);
        assert_eq!(output.status.code(), Some(if report.0["ok"] == true { 0 } else { 78 }));
        report
    }
}

pub struct Report(pub Value);

impl Report {
    pub fn of(output: &Output) -> Self {
        let stderr = String::from_utf8_lossy(&output.stderr);
        Self(serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{stderr}")))
    }

    pub fn slurm(&self) -> &str {
        self.0["slurm"].as_str().unwrap()
    }

    pub fn suggestion(&self, file: &str) -> Option<&str> {
        self.0["suggestion"][file].as_str()
    }

    /// Each as `severity code`.
    pub fn findings(&self) -> Vec<String> {
        let word = |value: &Value| value.as_str().unwrap().to_owned();
        let all = self.0["findings"].as_array().unwrap().iter();
        all.map(|finding| word(&finding["severity"]) + " " + &word(&finding["code"])).collect()
    }

    /// Asserts a finding of `code` at `place`, as `file:line`, whose message holds `text`.
    #[track_caller]
    pub fn has(&self, code: &str, place: &str, text: &str) -> &Self {
        let is_it = |finding: &Value| {
            let at =
                format!("{}:{}", finding["file"].as_str().unwrap_or_default(), finding["line"]);
            finding["code"] == code
                && at == place
                && finding["message"].as_str().unwrap().contains(text)
        };
        assert!(self.0["findings"].as_array().unwrap().iter().any(is_it), "{:#}", self.0);
        self
    }
}
