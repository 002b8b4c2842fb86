//! A bare HTTP client, which shows a reply as it was on the wire.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use serde_json::{Value, json};

pub const TIMEOUT: Duration = Duration::from_secs(30);
pub const PROJECT: &str = "/compute/v1/projects/example-lab";
pub const ZONE: &str = "/compute/v1/projects/example-lab/zones/us-central1-a";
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
    stream.set_read_timeout(Some(TIMEOUT)).unwrap();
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
    api_as(to, token["access_token"].as_str().unwrap())
}

pub fn api_as(to: SocketAddr, token: &str) -> impl Fn(&str, Value) -> Seen + use<> {
    let header = format!("Authorization: Bearer {token}\r\n");
    move |line, body| send(to, line, &header, &body.to_string())
}

/// Calls Compute, and returns the operation once it is done. A refusal is returned as it is.
pub fn operate(api: &impl Fn(&str, Value) -> Seen, line: &str, body: Value) -> Value {
    let reply = api(line, body).json();
    let Some(link) = reply["selfLink"].as_str() else { return reply };
    let path = link.strip_prefix("https://www.googleapis.com").unwrap();
    api(&format!("POST {path}/wait"), Value::Null).json()
}

/// The reason of a refusal, the code of an operation's first error, or `DONE`.
pub fn result(reply: &Value) -> &str {
    let error = &reply["error"]["errors"][0];
    [&error["reason"], &error["code"], &reply["status"]]
        .into_iter()
        .find_map(Value::as_str)
        .unwrap()
}

/// The body of a `bulkInsert`.
pub fn order(names: &[&str], machine_type: &str) -> Value {
    let each: Value = names.iter().map(|name| (*name, json!({}))).collect();
    json!({"count": names.len().to_string(), "minCount": "1", "perInstanceProperties": each, "instanceProperties": {
        "machineType": machine_type,
        "disks": [{"boot": true, "autoDelete": true, "initializeParams": {"sourceImage": "global/images/node"}}],
        "networkInterfaces": [{}],
    }})
}

pub fn encoded(text: &str) -> String {
    form_urlencoded::byte_serialize(text.as_bytes()).collect()
}
