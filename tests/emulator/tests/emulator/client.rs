//! A bare HTTP client, which shows a reply as it was on the wire.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use serde_json::Value;

pub const PATIENCE: Duration = Duration::from_secs(30);
pub const FLAVOR: &str = "Metadata-Flavor: Google\r\n";

pub struct Seen {
    /// 0 if the connection closed with no reply.
    pub status: u16,
    pub head: String,
    pub body: String,
}

impl Seen {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }

    pub fn header(&self, name: &str) -> &str {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": ")).unwrap()
    }
}

/// `line` is a method and a path.
pub fn begin(to: SocketAddr, line: &str, headers: &str, body: &str) -> TcpStream {
    let mut stream = TcpStream::connect(to).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    let length = body.len();
    let request = format!(
        "{line} HTTP/1.1\r\nHost: {to}\r\nConnection: close\r\nContent-Length: {length}\r\n{headers}\r\n{body}"
    );
    stream.write_all(request.as_bytes()).unwrap();
    stream
}

pub fn finish(mut stream: TcpStream) -> Seen {
    let mut reply = String::new();
    stream.read_to_string(&mut reply).unwrap();
    let (head, body) = reply.split_once("\r\n\r\n").unwrap_or_default();
    let status = head.split(' ').nth(1).map_or(0, |status| status.parse().unwrap());
    Seen { status, head: head.into(), body: body.into() }
}

pub fn send(to: SocketAddr, line: &str, headers: &str, body: &str) -> Seen {
    finish(begin(to, line, headers, body))
}

pub fn begin_get(to: SocketAddr, path: &str) -> TcpStream {
    begin(to, &format!("GET /computeMetadata/v1/{path}"), FLAVOR, "")
}

pub fn get(to: SocketAddr, path: &str) -> Seen {
    finish(begin_get(to, path))
}

pub fn put_guest(to: SocketAddr, path: &str, value: &str) -> Seen {
    send(to, &format!("PUT /computeMetadata/v1/instance/guest-attributes/{path}"), FLAVOR, value)
}

/// A caller of the APIs, with the VM's token.
pub fn api(to: SocketAddr) -> impl Fn(&str, Value) -> Seen {
    let token = get(to, "instance/service-accounts/default/token").json();
    let header = format!("Authorization: Bearer {}\r\n", token["access_token"].as_str().unwrap());
    move |line, body| send(to, line, &header, &body.to_string())
}
