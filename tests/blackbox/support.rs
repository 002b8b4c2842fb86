//! A VM in the emulator, with a scratch folder as its root.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::rc::Rc;
use std::time::Duration;

use gce_emulator::{Emulator, Vm, VmHandle};
use serde_json::Value;
use tempfile::TempDir;

use crate::archives::{bundle_of, file};
pub use crate::binary::{Ran, agent, has, run};

pub const NODE: &str = "qw-node-std-1";
pub const CONFIG: &str = "runtimeconfig-qw";
pub const READINESS: &str = "oobe-service-ping/slurmd";
pub const HARDWARE: &str = "NodeName=x CPUs=4 Boards=1 SocketsPerBoard=1 CoresPerSocket=2 ThreadsPerCore=2 RealMemory=16041";
const PATIENCE: Duration = Duration::from_secs(90);

/// A config that fits `HARDWARE`. `node` replaces keys of the node line.
pub fn slurm_conf(node: &str) -> String {
    format!(
        "ClusterName=qw\nSlurmctldHost=qw-control\nAuthType=auth/none\nCredType=cred/none\n\
         SelectType=select/cons_tres\nGresTypes=gpu,cuda\n\
         NodeName=DEFAULT Sockets=1 CoresPerSocket=2 ThreadsPerCore=2 RealMemory=15880\n\
         NodeName=qw-node-std-[1-1000] {node}\nPartitionName=main Nodes=ALL\n"
    )
}

/// Has `outer`, a program such as strace, run `inner` with its environment and folder.
pub fn wrap<'a>(outer: &'a mut Command, inner: &Command) -> &'a mut Command {
    outer.env_clear().envs(inner.get_envs().filter_map(|(name, value)| Some((name, value?))));
    outer.current_dir(inner.get_current_dir().unwrap_or(Path::new(".")));
    outer.arg(inner.get_program()).args(inner.get_args())
}

pub struct Node {
    pub vm: VmHandle,
    pub gce: Rc<Emulator>,
    pub scratch: TempDir,
}

impl Node {
    pub fn compute() -> Self {
        Self::named(NODE)
    }

    pub fn named(name: &str) -> Self {
        Self::with(Vm::new(name).attribute("cluster", "qw").with_guest_attributes())
    }

    /// With revision `r1` published, and an empty runtime config.
    pub fn with(vm: Vm) -> Self {
        let gce = Rc::new(Emulator::start());
        gce.add_config(CONFIG);
        let node = Self { vm: gce.add_vm(vm), gce, scratch: tempfile::tempdir().unwrap() };
        node.publish_conf("r1", &slurm_conf(""));
        node.set_hardware(HARDWARE);
        node
    }

    /// Another VM of the same cluster.
    pub fn neighbour(&self, name: &str) -> Self {
        let vm = self.gce.add_vm(Vm::new(name).attribute("cluster", "qw").with_guest_attributes());
        let node = Self { vm, gce: self.gce.clone(), scratch: tempfile::tempdir().unwrap() };
        node.set_hardware(HARDWARE);
        node
    }

    pub fn publish(&self, bundle: &str) {
        self.gce.set_project_attribute("qw_slurm_config", bundle);
    }

    pub fn publish_conf(&self, revision: &str, slurm_conf: &str) {
        self.publish(&bundle_of(revision, &[file("slurm.conf", slurm_conf)]));
    }

    pub fn set_hardware(&self, line: &str) {
        fs::write(self.scratch.path().join("hardware.new"), line).unwrap();
        fs::rename(self.scratch.path().join("hardware.new"), self.scratch.path().join("hardware"))
            .unwrap();
    }

    pub fn path(&self, below: &str) -> PathBuf {
        self.scratch.path().join("root").join(below)
    }

    pub fn read(&self, below: &str) -> String {
        fs::read_to_string(self.path(below)).unwrap_or_else(|error| panic!("{below}: {error}"))
    }

    pub fn write(&self, below: &str, text: &str) {
        fs::create_dir_all(self.path(below).parent().unwrap()).unwrap();
        fs::write(self.path(below), text).unwrap();
    }

    /// `words` is a command with its arguments; `--root` is added, and `--hardware` for a boot.
    /// Google's limits on guest attributes are on, and each command begins a new minute of them.
    pub fn command(&self, words: &str) -> Command {
        self.vm.forget_guest_queries();
        let mut command = agent();
        command.envs(self.vm.env()).args(words.split(' ')).arg("--root").arg(self.path(""));
        if words.starts_with("boot") {
            command.arg("--hardware").arg(self.scratch.path().join("hardware"));
        }
        command
    }

    pub fn run(&self, words: &str) -> Ran {
        run(&mut self.command(words))
    }

    pub fn spawn(&self, words: &str) -> Running {
        Running::start(&mut self.command(words))
    }

    /// Null before the first boot.
    pub fn report(&self) -> Value {
        let text = fs::read(self.path("run/mill-agent/status.json"));
        text.map_or(Value::Null, |text| serde_json::from_slice(&text).unwrap())
    }

    pub fn finding(&self, code: &str) -> Value {
        let report = self.report();
        let found = report["findings"].as_array().unwrap().iter().find(|f| f["code"] == code);
        found.unwrap_or_else(|| panic!("no finding {code} in {}", report["findings"])).clone()
    }

    /// The guest attribute `mill/status`; null if there is none.
    pub fn summary(&self) -> Value {
        self.vm
            .guest_attribute("mill/status")
            .map_or(Value::Null, |text| serde_json::from_str(&text).unwrap())
    }

    #[track_caller]
    pub fn wait_until(&self, what: &str, condition: impl FnMut() -> bool) {
        assert!(self.gce.wait_until(PATIENCE, condition), "it never happened that {what}");
    }
}

/// A process that is ended with the test.
pub struct Running(Option<Child>);

impl Running {
    pub fn start(command: &mut Command) -> Self {
        Self(Some(command.spawn().unwrap()))
    }

    pub fn finish(mut self) -> Ran {
        Ran::from(self.0.take().unwrap().wait_with_output().unwrap())
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(mut child) = self.0.take() {
            child.kill().unwrap();
            child.wait().unwrap();
        }
    }
}

/// Every file below `folder`, with its contents.
pub fn files_in(folder: &Path) -> BTreeMap<String, String> {
    let mut files = BTreeMap::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        if entry.file_type().unwrap().is_dir() {
            files.extend(
                files_in(&entry.path()).into_iter().map(|(k, v)| (format!("{name}/{k}"), v)),
            );
        } else {
            files.insert(
                name,
                String::from_utf8_lossy(&fs::read(entry.path()).unwrap()).into_owned(),
            );
        }
    }
    files
}

/// Runs a shell line with the system's own tools, and gives its output.
pub fn shell(folder: &Path, line: &str) -> String {
    run(Command::new("sh").args(["-ec", line]).current_dir(folder)).succeeds().stdout
}
