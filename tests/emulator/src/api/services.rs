//! Service Usage, which turns APIs on.

use std::collections::{BTreeMap, HashMap};
use std::time::Instant;

use serde_json::{Value, json};

use super::route::Service;
use super::{Call, no_such_call, page};
use crate::cloud::{Cloud, PROJECT, PROJECT_NUMBER};
use crate::http::{Reply, items, str_of};

#[derive(Default)]
pub struct Services {
    /// From when each API works, by its host, such as `compute.googleapis.com`.
    enabled_at: BTreeMap<String, Instant>,
    /// When each operation ends, by its name.
    operations: HashMap<String, Instant>,
}

impl Services {
    pub fn enabled(&self) -> impl Iterator<Item = &String> {
        self.enabled_at.keys().filter(|host| self.is_enabled(host))
    }

    fn is_enabled(&self, host: &str) -> bool {
        self.enabled_at.get(host).is_some_and(|at| *at <= Instant::now())
    }
}

pub fn answer(cloud: &mut Cloud, call: &Call) -> Result<Value, Reply> {
    let (request, name) = (call.request, call.route.name());
    match call.route.method.as_str() {
        "services.get" => Ok(show(cloud, name)),
        "services.list" if request.param("filter") == Some("state:ENABLED") => {
            let enabled = cloud.services.enabled().map(|host| (host, ()));
            Ok(page(&cloud.options, request, ("pageSize", "services"), enabled, |host, _| {
                show(cloud, host)
            }))
        }
        "services.list" => {
            Err(Reply::error(400, "The emulator lists services only with filter=state:ENABLED."))
        }
        "services.enable" => enable(cloud, call, &[name]),
        "services.batchEnable" => {
            let body = request.object()?;
            enable(cloud, call, &items(&body["serviceIds"]).map(str_of).collect::<Vec<_>>())
        }
        "operations.get" => operation(cloud, &format!("operations/{name}")),
        _ => Err(no_such_call()),
    }
}

fn enable(cloud: &mut Cloud, call: &Call, hosts: &[&str]) -> Result<Value, Reply> {
    if let Some(host) = hosts.iter().find(|host| !host.ends_with(".googleapis.com")) {
        let message = format!("Not found or permission denied for service(s): {host}.");
        return Err(Reply::error(403, message));
    }
    let end =
        Instant::now() + cloud.draw(cloud.options.operation_ms, &call.caller.name, "operation");
    for host in hosts {
        let at = cloud.services.enabled_at.entry(host.to_string()).or_insert(end);
        *at = end.min(*at);
    }
    let name = format!("operations/acf.p2-{PROJECT_NUMBER}-{}", cloud.next_serial());
    cloud.services.operations.insert(name.clone(), end);
    Ok(json!({"name": name}))
}

fn operation(cloud: &Cloud, name: &str) -> Result<Value, Reply> {
    match cloud.services.operations.get(name) {
        Some(end) if *end > Instant::now() => Ok(json!({"name": name})),
        Some(_) => Ok(json!({"name": name, "done": true, "response": {}})),
        None => Err(Reply::error(404, format!("The operation {name} was not found."))),
    }
}

fn show(cloud: &Cloud, host: &str) -> Value {
    json!({
        "name": format!("projects/{PROJECT_NUMBER}/services/{host}"),
        "parent": format!("projects/{PROJECT_NUMBER}"),
        "config": {"name": host},
        "state": if cloud.services.is_enabled(host) { "ENABLED" } else { "DISABLED" },
    })
}

pub fn check_enabled(cloud: &Cloud, service: Service) -> Result<(), Reply> {
    let host = format!("{}.googleapis.com", service.name());
    let is_enabled = match service {
        Service::ResourceManager | Service::Usage => true,
        Service::RuntimeConfig if !cloud.options.runtime_config_enabled => false,
        _ => !cloud.options.strict || cloud.services.is_enabled(&host),
    };
    let message =
        format!("The API {host} has not been used in project {PROJECT} before or it is disabled.");
    match service {
        _ if is_enabled => Ok(()),
        Service::Compute => Err(super::compute::refusal(403, "accessNotConfigured", &message)),
        _ => Err(Reply::error(403, message)),
    }
}
