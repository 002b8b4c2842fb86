//! Google's APIs, told apart by their paths since they share one port here.

pub mod auth;
pub mod compute;
pub mod runtime_config;
pub mod secrets;
pub mod storage;
mod variables;
pub mod waiters;

use serde_json::{Value, json};

use crate::cloud::{PROJECT, PROJECT_NUMBER};
use crate::control::Control;
use crate::http::{Answer, Reply, Request};
use crate::options::Options;

pub async fn answer(control: &Control, request: &Request) -> Answer {
    let authorize = |scopes: &[&str]| auth::authorize(&control.lock(), request, scopes);
    match request.path().as_slice() {
        ["v1beta1", "projects", project, "configs", path @ ..] => {
            authorize(&["cloudruntimeconfig"])?;
            check_project(project)?;
            runtime_config::answer(control, request, path).await
        }
        ["v1", "projects", project, "secrets", name, "versions", version] => {
            authorize(&[])?;
            check_project(project)?;
            secrets::access(&control.lock(), request, name, version)
        }
        ["storage", "v1", "b", bucket, "o", name]
        | ["download", "storage", "v1", "b", bucket, "o", name] => {
            authorize(&[
                "devstorage.read_only",
                "devstorage.read_write",
                "devstorage.full_control",
            ])?;
            storage::get(&control.lock(), request, bucket, name)
        }
        ["compute", "v1", "projects", project, "zones", zone, path @ ..] => {
            authorize(if request.method == "GET" {
                &["compute", "compute.readonly"]
            } else {
                &["compute"]
            })?;
            check_project(project)?;
            compute::answer(control, request, zone, path).await
        }
        _ => Err(no_such_call()),
    }
}

fn no_such_call() -> Reply {
    Reply::page(404, "The requested URL was not found on this server.")
}

fn check_project(project: &str) -> Result<(), Reply> {
    match project == PROJECT || project == PROJECT_NUMBER.to_string() {
        true => Ok(()),
        false => {
            Err(Reply::error(403, format!("Permission denied on resource project {project}.")))
        }
    }
}

/// Page tokens begin with characters that a client must escape, as real ones may.
fn first_key(request: &Request) -> &str {
    let token = request.param("pageToken").unwrap_or_default();
    token.strip_prefix("+/=").unwrap_or(token)
}

/// One page of `entries`, which come sorted by key, as the array `field`.
fn page<'a, T>(
    options: &Options,
    request: &Request,
    (size_param, field): (&str, &str),
    entries: impl Iterator<Item = (&'a String, T)>,
    show: impl Fn(&str, T) -> Value,
) -> Value {
    let asked =
        request.param(size_param).and_then(|size| size.parse().ok()).filter(|&size| size > 0);
    let size = asked.unwrap_or(usize::MAX).min(options.page_size).max(1);
    let first = first_key(request);
    let mut entries = entries.skip_while(|(key, _)| key.as_str() < first);
    let items: Vec<Value> =
        entries.by_ref().take(size).map(|(key, entry)| show(key, entry)).collect();
    let mut page = json!({});
    if !(items.is_empty() && options.omit_empty_lists) {
        page[field] = items.into();
    }
    if let Some((next, _)) = entries.next() {
        page["nextPageToken"] = format!("+/={next}").into();
    }
    page
}
