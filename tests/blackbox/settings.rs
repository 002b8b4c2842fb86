//! Settings, and the runtime config as one of their sources.

use gce_emulator::{Effect, Fault};
use serde_json::json;

use crate::support::*;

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
fn the_last_values_stand_while_the_config_is_unreachable() {
    let node = Node::compute();
    node.gce.set_variable(CONFIG, "settings/share", "b:/two");
    node.run("boot").succeeds();
    let outage = node.gce.add_fault(Fault::on("/v1beta1/", Effect::status(503, "")));
    node.run("boot").succeeds();
    has(&node.read("run/systemd/system/mill.mount"), "What=b:/two");

    node.gce.release(outage);
    node.gce.remove_variable(CONFIG, "settings/share");
    node.run("boot").succeeds();
    has(&node.read("run/systemd/system/mill.mount"), "What=qw-filer:/mill/burrmill");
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
