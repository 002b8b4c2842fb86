use std::io::{BufRead, BufReader};
use std::net::SocketAddr;
use std::process::{Child, Command, Stdio};

use serde_json::json;

use crate::client::*;

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[test]
fn the_binary_is_driven_over_http() {
    let mut command = Command::new(env!("CARGO_BIN_EXE_gce-emulator"));
    let mut running =
        Running(command.args(["--listen", "127.0.0.1:0"]).stdout(Stdio::piped()).spawn().unwrap());
    let line = BufReader::new(running.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let to: SocketAddr = line.strip_prefix("listening on ").unwrap().parse().unwrap();
    let admin = |method, path, body| {
        let seen = send(to, &format!("{method} /_emulator/{path}"), "", body);
        assert_eq!(seen.status, 200, "{path}: {}", seen.body);
        seen.json()
    };

    admin("PATCH", "options", r#"{"guest_window_ms": 0}"#);
    admin("PUT", "vms/a", r#"{"ip": "127.0.0.1", "disks": [{"device_name": "filer"}]}"#);
    admin("PUT", "vms/b", "{}");
    admin("PUT", "vms/a/attributes/enable-guest-attributes", "TRUE");
    admin("PUT", "vms/a/metadata/scheduling/on-host-maintenance", r#""TERMINATE""#);
    admin("PUT", "configs/qw/waiters/boot", r#"{"success": ["/ok", 1], "timeout_s": 600}"#);
    admin("PUT", "configs/qw/variables/ok/a", "up");
    admin("POST", "faults", r#"{"times": 1, "effect": {"status": {"status": 503, "body": ""}}}"#);

    assert_eq!([(); 2].map(|()| put_guest(to, "mill/status", "up").status), [503, 200]);
    assert_eq!(get(to, "instance/scheduling/on-host-maintenance").body, "TERMINATE");
    assert_eq!(admin("GET", "vms/a/guest-attributes", ""), json!({"mill/status": "up"}));
    assert_eq!(admin("GET", "configs/qw/waiters/boot", ""), "succeeded");
    assert_eq!(admin("GET", "requests", "")[2]["vm"], "a");
    assert_eq!(send(to, "PATCH /_emulator/options", "", r#"{"typo": 1}"#).status, 400);
}
