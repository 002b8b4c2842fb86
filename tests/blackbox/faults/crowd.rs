//! A thousand nodes at once, under the quotas that Google states.

use std::process::Stdio;
use std::time::Instant;

use gce_emulator::{Options, Waiter, WaiterState};

use crate::support::*;

const NODES: usize = 1000;

/// The worst case: each must first withdraw an earlier VM's signal, which makes 2,000 writes where
/// a minute allows 1,200.
#[test]
#[ignore = "takes a minute or two, and 5,000 file descriptors"]
fn a_thousand_nodes_all_get_through() {
    let first = Node::named("qw-login");
    first.gce.configure(|options| *options = Options::default());
    let nodes: Vec<_> = (1..=NODES).map(|n| first.neighbour(&format!("qw-node-std-{n}"))).collect();
    for (index, node) in nodes.iter().enumerate() {
        node.vm.set_guest_attribute(READINESS, "FAILED: an earlier boot");
        node.gce.set_variable(CONFIG, &format!("ready/success/{}", node.vm.name()), "earlier");
        if index % 2 == 0 {
            node.vm.set_attribute("mill-runtime-config", CONFIG);
        }
    }

    let started = Instant::now();
    let start = |node: &Node| {
        let mut boot = node.command("boot --timeout 5m");
        // As under systemd, though nobody listens.
        boot.env("NOTIFY_SOCKET", node.scratch.path().join("notify"));
        Running::start(boot.stdout(Stdio::null()).stderr(Stdio::null()))
    };
    let boots: Vec<_> = nodes.iter().map(start).collect();
    for (boot, node) in boots.into_iter().zip(&nodes) {
        assert_eq!(boot.finish().code, Some(0), "{}", node.report());
        assert_eq!(node.vm.guest_attribute(READINESS).as_deref(), Some("READY"));
        assert_eq!(node.summary()["phase"], "ready");
    }

    let variables = first.gce.variables(CONFIG);
    assert_eq!(variables.values().filter(|text| *text == "READY").count(), NODES);
    first.gce.add_waiter(CONFIG, "all", Waiter::new("ready", NODES));
    assert_eq!(first.gce.waiter_state(CONFIG, "all"), Some(WaiterState::Succeeded));
    let requests = first.gce.requests();
    let throttled = requests.iter().filter(|request| request.status == Some(429)).count();
    let took = started.elapsed().as_secs();
    println!("{NODES} nodes: {} requests, {throttled} throttled, in {took} s", requests.len());
}
