//! Many VMs, the counters, and TLS.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::Arc;

use gce_emulator::{Emulator, QuotaUse, TlsIdentity, Vm};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use serde_json::Value;

use crate::client::*;

#[test]
fn each_of_5000_vms_has_its_own_metadata_and_token() {
    let gce = Emulator::start();
    let names: Vec<_> = (1..=5000).map(|number| format!("n-{number}")).collect();
    gce.add_vms(&names, &Vm::default());
    let read = |path: &str| {
        let headers = format!("{FLAVOR}X-Emulator-Vm: n-4321\r\n");
        send(gce.address(), &format!("GET /computeMetadata/v1/instance/{path}"), &headers, "")
    };
    assert_eq!(read("name").body, "n-4321");
    let token = read("service-accounts/default/token").json();
    let api = api_as(gce.address(), token["access_token"].as_str().unwrap());
    let listed = api(&format!("GET {ZONE}/instances?filter=name+eq+n-500.*"), Value::Null).json();
    assert_eq!(listed["items"].as_array().unwrap().len(), 2);
    let calls = ["compute.instances.list", "metadata.get", "metadata.token"]
        .map(|method| (method.into(), 1));
    assert_eq!(gce.stats().callers, [("n-4321".into(), calls.into())].into());
}

#[test]
fn a_quotas_peak_includes_the_calls_that_it_refused() {
    let gce = Emulator::start();
    gce.configure(|options| (options.compute_reads, options.time_scale) = (2, 1000.0));
    let api = api_as(gce.address(), "owner");
    let statuses = [(); 3].map(|()| api(&format!("GET {ZONE}/instances"), Value::Null).status);
    assert_eq!(statuses, [200, 200, 403]);
    assert_eq!(gce.stats().quotas["compute.reads"], QuotaUse { limit: 2, peak: 3, refused: 1 });
    assert_eq!(gce.stats().statuses, [(200, 2), (403, 1)].into());
}

#[test]
fn a_slow_reply_comes_after_its_request_has_taken_effect() {
    let gce = Emulator::start();
    gce.configure(|options| options.bulk_insert_ms = [3_600_000; 2]);
    let body = order(&["n-1"], "e2-small").to_string();
    let _waiting = begin(
        gce.address(),
        &format!("POST {ZONE}/instances/bulkInsert"),
        "Authorization: Bearer owner\r\n",
        &body,
    );
    assert!(gce.wait_until(TIMEOUT, || gce.vms().contains_key("n-1")));
    assert_eq!(gce.requests()[0].status, None);
}

#[expect(deprecated, reason = "ring is the only provider that is built")]
fn get_over_tls(address: SocketAddr, trusted: &TlsIdentity) -> std::io::Result<String> {
    let mut roots = rustls::RootCertStore::empty();
    roots.add(CertificateDer::from_pem_slice(trusted.certificate.as_bytes()).unwrap()).unwrap();
    let config =
        rustls::ClientConfig::builder().with_root_certificates(roots).with_no_client_auth();
    let client = rustls::ClientConnection::new(Arc::new(config), address.ip().into()).unwrap();
    let mut stream = rustls::StreamOwned::new(client, TcpStream::connect(address)?);
    write!(stream, "GET {ZONE}/instances HTTP/1.0\r\nAuthorization: Bearer owner\r\n\r\n")?;
    let mut reply = String::new();
    stream.read_to_string(&mut reply).map(|_| reply)
}

#[test]
fn the_apis_are_served_over_tls_with_the_given_certificate() {
    let (gce, identity) = (Emulator::start(), TlsIdentity::self_signed());
    let address = gce.serve_tls(&identity);
    assert!(get_over_tls(address, &TlsIdentity::self_signed()).is_err());
    assert!(get_over_tls(address, &identity).unwrap().contains("compute#instanceList"));
}
