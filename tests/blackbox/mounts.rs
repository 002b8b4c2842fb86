//! The automount units and maps. The lab shows that they mount.

use crate::support::*;

fn units(node: &Node) -> Vec<String> {
    files_in(&node.path("run/systemd/system")).into_keys().collect()
}

#[test]
fn mounts_come_and_go_with_the_setting() {
    let node = Node::compute();
    node.write("run/systemd/system/theirs.automount", "[Automount]\n");
    node.vm.set_attribute("mill-mounts", "# data\r\n10.0.0.2:/vol\t/data/my-sets/ ro,vers=3\r\n");
    node.run("boot").succeeds();
    has(
        &node.read("run/systemd/system/mill.mount"),
        "What=qw-filer:/mill/burrmill\nWhere=/mill\nType=nfs\nOptions=hard,",
    );
    has(&node.read(r"run/systemd/system/data-my\x2dsets.mount"), "Options=ro,vers=3\n");
    has(&node.read(r"run/systemd/system/data-my\x2dsets.automount"), "Where=/data/my-sets\n");

    node.vm.remove_attribute("mill-mounts");
    node.run("boot").succeeds();
    assert_eq!(units(&node), ["mill.automount", "mill.mount", "theirs.automount"]);
    node.vm.set_attribute("mill-share", "off");
    node.run("boot").succeeds();
    assert_eq!(units(&node), ["theirs.automount"]);
}

#[test]
fn only_one_automounter_serves_at_a_time() {
    let node = Node::compute();
    node.run("boot").succeeds();
    node.vm.set_attribute("mill-automount", "autofs");
    node.run("boot").succeeds();
    assert_eq!(units(&node), [""; 0]);
    has(&node.read("etc/auto.master.d/mill.autofs"), "\n/- /etc/auto.mill ");
    has(&node.read("etc/auto.mill"), "\n/mill -fstype=nfs4,hard,");

    node.vm.remove_attribute("mill-automount");
    node.run("boot").succeeds();
    assert!(
        !node.path("etc/auto.master.d/mill.autofs").exists()
            && !node.path("etc/auto.mill").exists()
    );
}

#[test]
fn a_bad_value_is_never_written() {
    let node = Node::compute();
    for (key, value) in [
        ("share", "f:/a\n[Service]"),
        ("share", "f:/%H"),
        ("share-options", "ro\nWhere=/etc"),
        ("mounts", "f:/a /etc"),
        ("mounts", "f:/a ../b"),
        ("mounts", "f:/a /mill"),
        ("mounts", "f:/a /b fstype=bind"),
        ("mounts", "f:/a"),
    ] {
        node.vm.set_attribute(&format!("mill-{key}"), value);
        node.run("boot").fails(78, &format!("`{key}`"));
        assert!(!node.path("run/systemd").exists(), "{value}");
        node.vm.remove_attribute(&format!("mill-{key}"));
    }
}
