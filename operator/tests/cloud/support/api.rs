//! Google's APIs as another administrator calls them, and what `mill` has asked of them.

use std::io::{Read, Write};
use std::net::TcpStream;

use gce_emulator::LoggedRequest;
use serde_json::Value;

use super::Project;

pub const COMPUTE: &str = "/compute/v1/projects/example-lab";
pub const REGION: &str = "/compute/v1/projects/example-lab/regions/us-central1";
pub const ZONE: &str = "/compute/v1/projects/example-lab/zones/us-central1-a";
const NOT_MILL: &str = "x-test";

pub fn is_write(request: &LoggedRequest) -> bool {
    let reads = ["/wait", ":getIamPolicy", ":testIamPermissions"];
    request.method != "GET"
        && !request.headers.contains_key(NOT_MILL)
        && !reads.iter().any(|verb| request.path.contains(verb))
}

impl Project {
    /// Makes a call that must succeed, and waits for its operation.
    #[track_caller]
    pub fn call(&self, method: &str, path: &str, body: Value) -> Value {
        let body = if body.is_null() { String::new() } else { body.to_string() };
        let (mut stream, mut reply) = (TcpStream::connect(self.address()).unwrap(), String::new());
        let request = format!(
            "{method} {path} HTTP/1.0\r\nAuthorization: Bearer owner\r\n{NOT_MILL}: 1\r\n\
             Content-Length: {}\r\n\r\n{body}",
            body.len()
        );
        stream.write_all(request.as_bytes()).unwrap();
        stream.read_to_string(&mut reply).unwrap();
        let json: Value = serde_json::from_str(reply.split_once("\r\n\r\n").unwrap().1).unwrap();
        assert!(json["error"].is_null(), "{method} {path}: {json}");
        match json["selfLink"].as_str().and_then(|url| url.split_once(".com")) {
            Some((_, operation))
                if json["kind"] == "compute#operation" && json["status"] != "DONE" =>
            {
                self.call("POST", &format!("{operation}/wait"), Value::Null)
            }
            _ => json,
        }
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.call("GET", path, Value::Null)
    }

    #[track_caller]
    pub fn delete(&self, path: &str) {
        self.call("DELETE", path, Value::Null);
    }

    pub fn data_disk_id(&self) -> Value {
        self.get(&format!("{ZONE}/disks/hpc-data"))["id"].take()
    }

    /// `mill`'s writes in order, such as `POST hpc-filer/stop`.
    pub fn writes(&self) -> Vec<String> {
        let name = |request: LoggedRequest| {
            let path: Vec<_> = request.path.split('?').next().unwrap().split('/').collect();
            format!("{} {}", request.method, path[path.len() - 2..].join("/"))
        };
        self.requests().into_iter().filter(is_write).map(name).collect()
    }

    #[track_caller]
    pub fn assert_order(&self, expected: &[&str]) {
        let mut writes = self.writes();
        writes.retain(|write| expected.contains(&write.as_str()));
        assert_eq!(writes, expected);
    }
}
