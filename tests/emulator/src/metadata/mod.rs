//! The metadata server.

mod guest;
mod tree;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use crate::api::auth;
use crate::cloud::Cloud;
use crate::control::Control;
use crate::http::{Answer, Reply, Request};

const TEXT: &str = "application/text";

pub async fn answer(control: &Control, request: &Request, vm: Option<&str>) -> Answer {
    let path = request.path();
    if request.header("x-forwarded-for").is_some() {
        return Err(Reply::page(403, "Request had an X-Forwarded-For header and was rejected."));
    }
    if path == [""] {
        return Ok(Reply::new(200, TEXT, "computeMetadata/\n"));
    }
    if request.header("metadata-flavor") != Some("Google") {
        return Err(Reply::page(403, "Missing Metadata-Flavor:Google header."));
    }
    let vm = vm.ok_or_else(|| Reply::page(403, "The emulator has no VM at your address."))?;
    let path = match path.as_slice() {
        ["computeMetadata", ""] => return Ok(Reply::new(200, TEXT, "v1/\n")),
        ["computeMetadata", "v1", path @ ..] => path,
        _ => return Err(not_found()),
    };
    let waits = request.flag("wait_for_change");
    match path {
        ["instance", "guest-attributes", path @ ..] => {
            control.change(|cloud| guest::answer(cloud, request, vm, path))
        }
        _ if request.method != "GET" => Err(Reply::page(405, "This key is read-only.")),
        ["instance", "service-accounts", _, "token"] if waits => Err(cannot_wait()),
        ["instance", "service-accounts", account, "token"] => {
            control.change(|cloud| auth::issue(cloud, vm, account)).ok_or_else(not_found)
        }
        [.., ""] if waits && !request.flag("recursive") => Err(cannot_wait()),
        _ if waits => long_poll(control, request, vm, path).await,
        _ => tree::read(&control.lock(), request, vm, path),
    }
}

async fn long_poll(control: &Control, request: &Request, vm: &str, path: &[&str]) -> Answer {
    let timeout = match request.param("timeout_sec").map(str::parse::<u32>) {
        None => Duration::from_secs(u32::MAX.into()),
        Some(Ok(seconds)) => Duration::from_secs(seconds.into()),
        Some(Err(_)) => return Err(Reply::page(400, "timeout_sec must be an integer.")),
    };
    let read = |cloud: &Cloud| tree::read(cloud, request, vm, path);
    let current = read(&control.lock()).map(|reply| etag(&reply)).unwrap_or_default();
    let last = request.param("last_etag").unwrap_or(&current);
    let changed = control.until(|cloud| match read(cloud) {
        Ok(reply) if etag(&reply) == last => None,
        Err(reply) if reply.status == 404 && cloud.options.wait_on_missing_key => None,
        answer => Some(answer),
    });
    tokio::time::timeout(timeout, changed).await.unwrap_or_else(|_| read(&control.lock()))
}

/// Adds the headers of every reply from the metadata server.
pub fn stamp(reply: Reply) -> Reply {
    let etag = etag(&reply);
    let reply = if reply.status == 200 { reply.with("etag", etag) } else { reply };
    reply
        .with("metadata-flavor", "Google")
        .with("server", "Metadata Server for VM")
        .with("x-xss-protection", "0")
        .with("x-frame-options", "SAMEORIGIN")
}

/// Sixteen hex digits with no quotes, like the real one.
fn etag(reply: &Reply) -> String {
    let mut hasher = DefaultHasher::new();
    reply.body.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

fn not_found() -> Reply {
    Reply::page(404, "The requested URL was not found on this server.")
}

fn cannot_wait() -> Reply {
    Reply::page(400, "wait_for_change needs a leaf, or a directory with recursive=true.")
}
