//! Settings, and the runtime config as one of their sources.

use std::os::unix::fs::PermissionsExt;

use gce_emulator::{Effect, Fault};
use serde_json::json;

use crate::support::*;

const SAVED: &str = "var/lib/mill-agent/runtime-config.json";

fn assert_mounts(node: &Node, source: &str) {
    has(&node.read("run/systemd/system/mill.mount"), &format!("What={source}"));
}

/// The messages that `status` has under a code.
fn said(node: &Node, code: &str) -> String {
    let status = node.run("status --json").json();
    let found = status["findings"].as_array().unwrap().iter().filter(|f| f["code"] == code);
    found.map(|finding| finding["message"].as_str().unwrap()).collect()
}

#[test]
fn status_shows_each_setting_with_its_source() {
    let node = Node::compute();
    node.gce.configure(|options| options.page_size = 1);
    node.vm.set_attribute("mill-share", "a:/one");
    node.gce.set_variable(CONFIG, "settings/share", "b:/two");
    node.gce.set_variable_bytes(CONFIG, "settings/waiter-path", b"up/now\n");
    node.gce.set_variable(CONFIG, "settings/mounts", "c:/three /data");
    node.gce.set_variable(CONFIG, "settings-old/role", "nonsense");
    node.gce.set_project_attribute("qw_mill-join-timeout", "2m");
    node.run("boot").succeeds();

    let settings = &node.run("status --json").succeeds().json()["settings"];
    assert_eq!(settings["share"], json!({"value": "a:/one", "source": "instance"}));
    assert_eq!(settings["waiter-path"], json!({"value": "up/now", "source": "runtime-config"}));
    assert_eq!(settings["mounts"]["source"], "runtime-config");
    assert_eq!(settings["join-timeout"]["source"], "project");
    assert_eq!(settings["automount"], json!({"value": "systemd", "source": "default"}));
    has(&node.run("status").stdout, "project attribute");
    assert!(node.gce.variable(CONFIG, &format!("up/now/success/{NODE}")).is_some());
}

#[test]
fn an_unknown_key_is_a_warning_with_the_nearest() {
    let node = Node::compute();
    node.vm.set_attribute("mill-automuont", "autofs");
    node.run("boot").succeeds();
    has(node.finding("setting-unknown")["message"].as_str().unwrap(), "did you mean `automount`?");
}

#[test]
fn the_bundle_is_installed_while_the_runtime_config_is_read() {
    let node = Node::compute();
    node.vm.set_attribute("mill-runtime-config", CONFIG);
    let hold = node.gce.add_fault(Fault::on("returnValues", Effect::Hold));
    let boot = node.spawn("boot");
    node.wait_until("the config was installed", || node.path("etc/slurm/slurm.conf").exists());
    node.gce.release(hold);
    boot.finish().succeeds();
}

#[test]
fn the_default_config_is_optional_and_a_named_one_required() {
    let effects = [
        (Effect::status(404, ""), 78),
        (Effect::status(403, ""), 78),
        (Effect::Stall, 69),
        (Effect::Drop, 69),
    ];
    for (effect, code) in effects {
        let node = Node::compute();
        node.gce.add_fault(Fault::on("/v1beta1/", effect));
        node.run("boot").succeeds();
        assert_eq!(node.report()["findings"][0]["severity"], "note");
        assert_eq!(node.vm.guest_attribute(READINESS).unwrap(), "READY");

        node.vm.set_attribute("mill-runtime-config", CONFIG);
        node.run("boot --timeout 1s").fails(code, CONFIG);
        has(&node.vm.guest_attribute(READINESS).unwrap(), "FAILED: cannot read the runtime config");
    }
}

#[test]
fn off_asks_no_api() {
    let node = Node::compute();
    node.vm.set_attribute("mill-runtime-config", "off");
    node.run("boot").succeeds();
    assert!(
        node.gce
            .requests()
            .iter()
            .all(|r| r.path.starts_with("/computeMetadata") && !r.path.contains("token"))
    );
}

#[test]
fn values_once_read_stand_until_a_good_reply_replaces_them() {
    for is_named in [false, true] {
        let node = Node::compute();
        if is_named {
            node.vm.set_attribute("mill-runtime-config", CONFIG);
        }
        node.gce.set_variable(CONFIG, "settings/share", "b:/two");
        node.run("boot").succeeds();
        for status in [403, 404, 503, 403] {
            let outage = node.gce.add_fault(Fault::on("returnValues", Effect::status(status, "")));
            node.run("boot --timeout 1s").succeeds();
            assert_mounts(&node, "b:/two");
            assert_eq!(node.finding("runtime-config-unreachable")["severity"], "warning");
            node.gce.release(outage);
        }
        node.gce.remove_variable(CONFIG, "settings/share");
        node.run("boot").succeeds();
        assert_mounts(&node, "qw-filer:/mill/burrmill");
    }
}

#[test]
fn a_first_boot_is_not_ready_on_defaults_while_the_config_is_throttled() {
    let node = Node::compute();
    node.gce.set_variable(CONFIG, "settings/share", "b:/two");
    let throttle = node.gce.add_fault(Fault::on("returnValues", Effect::status(429, "")));
    node.run("boot --timeout 2s").fails(69, "which may hold settings");
    node.gce.release(throttle);
    node.run("boot").succeeds();
    assert_mounts(&node, "b:/two");
}

#[test]
fn a_first_boot_needs_the_config_that_its_controller_uses() {
    let control = Node::named("qw-control");
    control.gce.set_variable(CONFIG, "settings/share", "b:/two");
    control.run("boot").succeeds();
    let login = control.neighbour("qw-login");
    for (effect, code) in [(Effect::status(403, ""), 78), (Effect::Drop, 69)] {
        let fault = login.gce.add_fault(Fault::on("returnValues", effect));
        login.run("boot --timeout 3s").fails(code, CONFIG);
        login.gce.release(fault);
    }
    login.gce.add_fault(Fault::on("returnValues", Effect::Stall).times(1));
    login.run("boot").succeeds();
    assert_mounts(&login, "b:/two");
}

#[test]
fn inherited_values_give_way_to_a_later_read_and_outlast_a_refusal() {
    let node = Node::compute();
    let inherited = json!({
        "config": CONFIG,
        "variables": {"share": "old:/share"},
        "time": "2026-01-01T00:00:00Z",
    });
    node.vm.set_attribute("mill_inherited", &inherited.to_string());
    node.gce.set_variable(CONFIG, "settings/share", "new:/share");
    node.gce.add_fault(Fault::on("returnValues", Effect::status(403, "")).times(1));
    for source in ["old:/share", "new:/share"] {
        node.run("boot").succeeds();
        assert_mounts(&node, source);
    }
}

#[test]
fn the_file_of_the_first_release_opens_and_is_made_private() {
    let node = Node::compute();
    node.write(SAVED, r#"{"format":1,"config":"runtimeconfig-qw","variables":{"share":"b:/2"}}"#);
    node.gce.remove_config(CONFIG);
    node.run("boot").succeeds();
    assert_mounts(&node, "b:/2");
    assert_eq!(node.path(SAVED).metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn the_controller_reports_a_bad_setting_for_new_nodes_at_boot_and_at_each_change() {
    let control = Node::named("qw-control");
    control.gce.set_project_attribute("qw_mill-node-provisioning", "spto");
    control.run("boot").succeeds();
    has(&said(&control, "setting-invalid"), "is `spto`: use one of spot");
    let node = control.neighbour(NODE);
    node.run("boot").succeeds();
    assert_eq!(said(&node, "setting-invalid"), "");

    let _watch = control.spawn("watch");
    control.gce.set_project_attribute("qw_mill-node-provisioning", "spot");
    control.wait_until("the finding went", || said(&control, "setting-invalid").is_empty());
    control.vm.set_attribute("mill-recover-backoff", "5");
    control.wait_until("another came", || said(&control, "setting-invalid").contains("backoff"));
    control.gce.set_project_attribute("qw_mill_share", "a:/b");
    control.wait_until("it gave the right name", || {
        said(&control, "setting-unknown").contains("name it `qw_mill-share`")
    });
}

#[test]
fn a_variable_from_a_windows_file_reads_as_a_clean_one() {
    let node = Node::compute();
    let utf16 = "\u{feff}b:/two\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    node.gce.set_variable_bytes(CONFIG, "settings/share", &utf16);
    node.vm.set_attribute("cluster", "\u{feff}qw\r\n");
    node.run("boot").succeeds();
    assert_mounts(&node, "b:/two");
}

#[test]
fn the_runtime_config_can_change_the_role() {
    let node = Node::named("qw-filer");
    node.gce.set_variable(CONFIG, "settings/role", "login");
    node.run("boot").succeeds();
    assert_eq!(node.read("etc/slurm/.commit_id"), "r1\n");
    assert_eq!(node.vm.guest_attribute("oobe-service-ping/slurmconf").unwrap(), "READY");
    assert_eq!(node.vm.guest_attribute("oobe-service-ping/nfsd"), None);
}
