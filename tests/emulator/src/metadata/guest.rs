//! Guest attributes: the one part of the metadata that a VM may write.

use serde_json::{Value, json};

use super::{TEXT, not_found};
use crate::cloud::Cloud;
use crate::http::{Answer, Reply, Request, text};
use crate::machines::Machine;

const MAX_KEY: usize = 128;
const MAX_VALUE: usize = 256 << 10;

pub fn answer(cloud: &mut Cloud, request: &Request, vm: &str, path: &[&str]) -> Answer {
    if !cloud.guest_attributes_enabled(vm) {
        return Err(Reply::page(403, "Guest attributes endpoint access is disabled."));
    }
    if !cloud.admit_guest_query(vm) {
        let status = cloud.options.guest_throttle_status;
        return Err(Reply::page(status, "Too many guest attribute queries."));
    }
    let options = &cloud.options;
    let machine = cloud.machines.get_mut(vm).ok_or_else(not_found)?;
    let key = path.join("/");
    let list = |directory: &Value, suffix: &str| {
        let entries = directory.as_object().ok_or_else(not_found)?;
        Ok(match request.flag("recursive") {
            true => Reply::new(200, "application/json", directory.to_string()),
            false => Reply::new(
                200,
                TEXT,
                entries.keys().map(|key| format!("{key}{suffix}\n")).collect::<String>(),
            ),
        })
    };
    match (request.method.as_str(), path) {
        ("GET", [""]) => list(&tree(machine), "/"),
        ("GET", [namespace, ""]) => list(&tree(machine)[namespace], ""),
        ("GET", _) => {
            let value = machine.guest_attributes.get(&key).ok_or_else(not_found)?;
            Ok(Reply::new(200, TEXT, value.as_str()))
        }
        ("PUT", [namespace, name])
            if is_name(namespace) && is_name(name) && request.body.len() <= MAX_VALUE =>
        {
            machine.guest_attributes.insert(key, text(&request.body));
            Ok(Reply::new(
                200,
                TEXT,
                if options.guest_put_echoes { &request.body[..] } else { &[] },
            ))
        }
        ("PUT", _) => Err(Reply::page(400, "Bad guest attribute: check its name and its size.")),
        ("DELETE", _) => {
            machine.guest_attributes.remove(&key).ok_or_else(not_found)?;
            Ok(Reply::new(200, TEXT, ""))
        }
        _ => Err(Reply::page(405, "Guest attributes take GET, PUT and DELETE.")),
    }
}

pub fn tree(machine: &Machine) -> Value {
    let mut tree = json!({});
    for (path, value) in &machine.guest_attributes {
        let (namespace, key) = path.split_once('/').unwrap_or((path, ""));
        tree[namespace][key] = json!(value);
    }
    tree
}

fn is_name(name: &str) -> bool {
    (1..=MAX_KEY).contains(&name.len())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
}

impl Cloud {
    pub fn guest_attributes_enabled(&self, vm: &str) -> bool {
        const KEY: &str = "enable-guest-attributes";
        let own = self.machines.get(vm).and_then(|machine| machine.spec.attributes.get(KEY));
        let value = own.or(self.project_attributes().get(KEY)).map(|value| value.to_lowercase());
        !self.options.guest_attributes_forbidden
            && matches!(value.as_deref(), Some("true" | "y" | "yes" | "1"))
    }
}
