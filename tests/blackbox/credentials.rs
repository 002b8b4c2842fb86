//! What every call to Google's APIs rests on: TLS, and a token.

use gce_emulator::{Effect, Fault, TlsIdentity};

use crate::support::*;

fn node_that_needs_an_api() -> Node {
    let node = Node::compute();
    node.vm.set_attribute("mill-runtime-config", CONFIG);
    node.gce.set_variable(CONFIG, "settings/share", "far:/away");
    node
}

#[test]
fn the_client_speaks_tls_to_a_server_that_it_trusts_and_to_no_other() {
    let (node, identity) = (node_that_needs_an_api(), TlsIdentity::self_signed());
    let endpoint = format!("https://{}", node.gce.serve_tls(&identity));
    let boot = |words: &str, trusted: &TlsIdentity| {
        node.write("roots.pem", &trusted.certificate);
        let mut boot = node.command(words);
        run(boot.env("MILL_API_ENDPOINT", &endpoint).env("SSL_CERT_FILE", node.path("roots.pem")))
    };
    boot("boot --timeout 1s", &TlsIdentity::self_signed()).fails(69, "certificate");
    assert!(node.gce.requests_to("GET", "/v1beta1/").is_empty());

    boot("boot", &identity).succeeds();
    has(&node.read("run/systemd/system/mill.mount"), "What=far:/away");
}

#[test]
fn a_token_that_is_refused_is_replaced() {
    let node = node_that_needs_an_api();
    let hold = node.gce.add_fault(Fault::on("returnValues", Effect::HoldRequest).times(1));
    let boot = node.spawn("boot");
    node.wait_until("it used a token", || node.gce.fault_hits(hold) > 0);
    node.gce.revoke_tokens();
    node.gce.release(hold);
    boot.finish().succeeds();

    let lists = node.gce.requests_to("GET", "returnValues");
    assert_eq!(lists.iter().map(|list| list.status).collect::<Vec<_>>(), [Some(401), Some(200)]);
    assert_eq!(node.gce.requests_to("GET", "/token").len(), 2);
    has(&node.read("run/systemd/system/mill.mount"), "What=far:/away");
}
