//! Files that the release wrote. The data disk is tried in the agent's `host/disk/tests.rs`, the
//! software manifest in tests/software, and recover.json in tests/cluster.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use gce_emulator::{Effect, Fault};
use serde_json::json;

use crate::answers::{same, same_answer};
use crate::binary::{Scratch, has};
use crate::commands::{cloud, vm, with_config};
use crate::{fixture, fixture_text};

/// A controller that has rolled back from the revision `refused` to `good`.
fn controller() -> Scratch {
    let scratch = with_config().with_copy("root", &fixture("controller"));
    scratch.run("config unpack bundle root/etc/slurm").succeeds();
    scratch
}

#[test]
fn a_bundle_opens_whole_with_the_same_digest() {
    let scratch = Scratch::new().with_copy("bundle", &fixture("good.bundle"));
    same_answer("unpack", &scratch, "config unpack bundle out");
    let read = |name: &str| fs::read_to_string(scratch.path(&format!("out/{name}"))).unwrap();
    same("unpacked", &json!([".commit_id", "nodes.conf", "nodeclass/l4.gclass"].map(read)));
    let hook = fs::metadata(scratch.path("out/hooks/compute.d/10-note")).unwrap();
    assert_eq!(hook.permissions().mode() & 0o100, 0o100);

    // Otherwise publishing the same files again would restart a cluster's daemons.
    let packed = scratch.run("config pack out --revision good").succeeds().stdout;
    same_answer("unpack-repacked", &scratch.with("again", packed), "config unpack again out");
}

#[test]
fn a_saved_probe_is_judged_as_before() {
    let check = "check --slurm-conf config/slurm.conf --node hpc-node-l4-1 --hardware probe";
    same_answer("check-saved-probe", &with_config(), check);
}

#[test]
fn the_reports_of_boot_and_watch_are_shown() {
    let scratch = controller();
    same_answer("stored-status", &scratch, "status --root root");
    has(&scratch.run("status --root root").stdout, "auth/absent");
}

#[test]
fn a_refused_config_stays_refused() {
    let gce = cloud();
    let vm = gce.add_vm(vm("hpc-control"));
    let scratch = controller().on(&vm);
    same_answer("slurmconf-unchanged", &scratch, "slurmconf --root root");
    gce.set_project_attribute("hpc_slurm_config", &fixture_text("refused.bundle"));
    scratch.run("slurmconf --root root").fails(78, "failed to initialize auth plugin");
}

#[test]
fn saved_settings_stand_while_the_runtime_config_is_away() {
    let gce = cloud();
    gce.add_fault(Fault::on("/variables", Effect::status(503, "away")).method("GET"));
    gce.add_config("runtimeconfig-hpc");
    let vm = gce.add_vm(vm("hpc-control").attribute("mill-runtime-config", "runtimeconfig-hpc"));
    let scratch = controller().on(&vm);
    let report = scratch.run("boot --root root --timeout 1s --json").succeeds().json();
    for (key, value) in [("hook-timeout", "7m"), ("node-tags", "saved")] {
        assert_eq!(report["settings"][key], json!({"value": value, "source": "runtime-config"}));
    }
}

#[test]
fn a_software_disk_gives_its_packages_and_variables() {
    let gce = cloud();
    let vm = gce.add_vm(vm("hpc-login").disk("cns", "READ_ONLY"));
    let scratch = with_config().with_copy("root/opt", &fixture("software/opt")).on(&vm);
    let report = scratch.run("boot --root root --json").succeeds().json();
    let settings = |name: &str| {
        let text = fs::read_to_string(scratch.path(&format!("root/etc/{name}"))).unwrap();
        Vec::from_iter(text.lines().filter(|line| !line.starts_with('#')).map(String::from))
    };
    let profile = settings("profile.d/mill-software.sh");
    let loader = settings("ld.so.conf.d/mill-software.conf");
    same("software", &json!({"software": report["software"], "profile": profile, "ld": loader}));
}
