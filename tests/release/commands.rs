//! Exit codes, JSON, settings and signals. tests/cluster has those of `power` and `smoke-test`.

use gce_emulator::{Emulator, Vm};
use serde_json::{Value, json};

use crate::answers::{same, same_answer, same_fields};
use crate::binary::Scratch;
use crate::{fixture, fixture_text};

const SMALL: &str =
    "NodeName=x CPUs=1 Boards=1 SocketsPerBoard=1 CoresPerSocket=1 ThreadsPerCore=1 RealMemory=100";

/// With the released bundle unpacked in `config`, and a saved probe.
pub fn with_config() -> Scratch {
    let scratch = Scratch::new().with("small", SMALL).with_copy("probe", &fixture("probe.json"));
    let scratch = scratch.with_copy("bundle", &fixture("good.bundle"));
    scratch.run("config unpack bundle config").succeeds();
    scratch.with("root/etc/munge/munge.key", [7; 32])
}

/// With the released bundle published.
pub fn cloud() -> Emulator {
    let gce = Emulator::start();
    gce.configure(|options| options.guest_window_ms = 0);
    gce.set_project_attribute("hpc_slurm_config", &fixture_text("good.bundle"));
    gce
}

pub fn vm(name: &str) -> Vm {
    Vm::new(name).attribute("cluster", "hpc").with_guest_attributes()
}

#[test]
fn commands_that_need_no_cloud() {
    let scratch = with_config().with_copy("config", &fixture("config"));
    let check = "check --slurm-conf config/slurm.conf --node hpc-node-std-1";
    same_answer("check-unfit", &scratch, &format!("{check} --hardware small"));
    same_answer("lint-every-class-flag", &scratch, "config lint config");
    same_answer("pack", &scratch, "config pack config");
    same_answer("error-usage", &scratch, "no-such-command");
    same_answer("error-no-cloud", &scratch, "slurmconf --root root --timeout 0s");
    same_answer("error-bad-bundle", &scratch, "config unpack small folder");
    same_answer("error-no-report", &scratch, "status --root root");
    same_fields("probe", &scratch.json("probe"));
    same_fields("demo", &scratch.json("demo"));

    let scratch = scratch.with("config/nodes.conf", "NodeName=a RealMemory=16G\nNoSuchKey=1\n");
    same_answer("lint-errors", &scratch, "config lint config");
}

#[test]
fn a_node_boots_signals_and_reports() {
    let gce = cloud();
    gce.add_config("runtimeconfig-hpc");
    let vm = gce.add_vm(vm("hpc-node-l4-1"));
    let scratch = with_config().on(&vm);
    same_answer("boot", &scratch, "boot --root root --hardware probe");
    for command in ["status", "slurmconf", "banner"] {
        same_answer(command, &scratch, &format!("{command} --root root"));
    }
    same_answer("signal", &scratch, "signal own --root root");
    same_answer("wait", &scratch, "wait hpc-node-l4-1");
    same_fields("bug-report", &scratch.json("bug-report file --root root"));

    let summary = vm.guest_attribute("mill/status").unwrap();
    let signals = json!({
        "mill/status": serde_json::from_str::<Value>(&summary).unwrap(),
        "slurmd": vm.guest_attribute("oobe-service-ping/slurmd"),
        "own": vm.guest_attribute("oobe-service-ping/own"),
        "variables": Vec::from_iter(gce.variables("runtimeconfig-hpc").into_keys()),
    });
    same("signals", &signals);
    same_answer("boot-unfit", &scratch, "boot --root root --hardware small");
}

#[test]
fn every_setting_takes_the_values_that_it_took() {
    let gce = cloud();
    gce.add_secret("hpc-munge", gce_emulator::Secret::new([7; 32]));
    for (key, value) in fixture_text("settings.txt").lines().flat_map(|line| line.split_once('=')) {
        gce.set_project_attribute(&format!("hpc_mill-{key}"), value);
    }
    let vm = gce.add_vm(vm("hpc-desk"));
    let scratch = with_config().on(&vm);
    let report = scratch.run("boot --root root --json").succeeds().json();
    same("settings", &json!({"settings": report["settings"], "mounts": report["mounts"]}));

    vm.set_attribute("mill-hook-timeout", "soon");
    assert_eq!(scratch.run("boot --root root").code, Some(78));
}
