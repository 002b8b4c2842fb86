//! The controls over HTTP, under `/_emulator/`. These requests are neither logged nor faulted.

use std::time::{Duration, SystemTime};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::control::Control;
use crate::faults::FaultId;
use crate::http::{Answer, Reply, Request, text};
use crate::{Object, Secret, Vm};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Profile {
    seed: u64,
    time_scale: Option<f64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Grant {
    role: String,
    member: String,
    resource: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Fleet {
    names: Vec<String>,
    #[serde(default)]
    vm: Vm,
}

pub async fn answer(control: &Control, request: &Request, path: &[&str]) -> Answer {
    let body = || text(&request.body);
    let bytes = || request.body.to_vec();
    let fault = |id: &str| id.parse().map(FaultId).map_err(|_| unknown(id));
    let reply = match (request.method.as_str(), path) {
        ("GET", ["options"]) => json!(control.lock().options),
        ("PATCH", ["options"]) => json!(patch_options(control, request.json()?)?),
        ("POST", ["profiles", "realistic"]) => {
            let Profile { seed, time_scale } = optional(request)?;
            json!(control.use_realistic_profile(seed, time_scale.unwrap_or(1.0)))
        }
        ("PUT", ["guide-roles", cluster]) => json!(control.use_guide_roles(cluster)),
        ("POST", ["grants"]) => {
            let Grant { role, member, resource } = request.json()?;
            json!(control.grant(&role, &member, resource.as_deref()))
        }
        ("GET", ["iam"]) => control.lock().iam.summary(),
        ("GET", ["inventory"]) => control.inventory(),
        ("GET", ["stats"]) => json!(control.stats()),
        ("DELETE", ["stats"]) => json!(control.clear_stats()),
        ("GET", ["project", "attributes"]) => json!(control.lock().project_attributes()),
        ("PUT", ["project", "attributes", key]) => {
            json!(control.set_project_attribute(key, &body()))
        }
        ("DELETE", ["project", "attributes", key]) => json!(control.remove_project_attribute(key)),
        ("GET", ["vms"]) => {
            control.lock().machines.iter().map(|vm| vm.spec.name.as_str()).collect()
        }
        ("POST", ["vms"]) => {
            let Fleet { names, vm } = request.json()?;
            json!(control.add_vms(&names, &vm))
        }
        ("PUT", ["vms", name]) => {
            let vm = Vm { name: name.to_string(), ..request.json()? };
            json!(control.change(|cloud| _ = cloud.add_machine(vm)))
        }
        ("DELETE", ["vms", name]) => json!(control.remove_vm(name)),
        (_, ["vms", name, path @ ..]) => vm(control, request, name, path)?,
        ("PUT", ["disks", name]) => json!(control.add_disk(name, request.json()?)),
        ("PUT", ["images", name]) => json!(control.add_image(name, optional(request)?)),
        ("GET", ["events"]) => events(control, request).await,
        (_, ["configs", config, path @ ..]) => runtime_config(control, request, config, path)?,
        ("PUT", ["objects", bucket, name @ ..]) => {
            json!(control.put_object(bucket, &name.join("/"), Object::new(bytes())))
        }
        ("POST", ["secrets", name]) => {
            json!(control.add_secret(name, Secret::new(bytes())))
        }
        ("POST", ["faults"]) => json!(control.add_fault(request.json()?)),
        ("GET", ["faults", id]) => json!({"hits": control.fault_hits(fault(id)?)}),
        ("DELETE", ["faults", id]) => json!(control.release(fault(id)?)),
        ("DELETE", ["faults"]) => json!(control.clear_faults()),
        ("GET", ["requests"]) => json!(control.requests()),
        ("DELETE", ["requests"]) => json!(control.clear_requests()),
        _ => return Err(unknown(&request.target)),
    };
    Ok(Reply::json(&reply))
}

fn vm(control: &Control, request: &Request, name: &str, path: &[&str]) -> Result<Value, Reply> {
    control.change(|cloud| {
        let machine = cloud.machines.get_mut(name).ok_or_else(|| unknown(name))?;
        match (request.method.as_str(), path) {
            ("GET", []) => {
                return Ok(
                    json!({"id": machine.id.to_string(), "ip": machine.ip, "loopback": machine.loopback(), "status": machine.status, "vm": machine.spec}),
                );
            }
            ("GET", ["guest-attributes"]) => return Ok(json!(machine.guest_attributes)),
            ("PUT", ["status"]) => machine.status = text(&request.body),
            ("POST", ["start"]) => {
                let ago: u32 = request.param("ago_s").and_then(|ago| ago.parse().ok()).unwrap_or(0);
                machine.start(SystemTime::now() - Duration::from_secs(ago.into()));
            }
            ("PATCH", []) => machine.spec = patched(json!(machine.spec), request.json()?)?,
            ("PUT", ["guest-attributes", path @ ..]) => {
                _ = machine.guest_attributes.insert(path.join("/"), text(&request.body))
            }
            ("PUT", ["attributes", key]) => {
                _ = machine.spec.attributes.insert(key.to_string(), text(&request.body))
            }
            ("DELETE", ["attributes", key]) => _ = machine.spec.attributes.remove(*key),
            ("PUT", ["metadata", path @ ..]) => {
                _ = machine.leaves.insert(path.join("/"), request.json()?)
            }
            _ => return Err(unknown(&request.target)),
        }
        machine.ip = machine.spec.ip.unwrap_or(machine.ip);
        Ok(Value::Null)
    })
}

fn runtime_config(
    control: &Control,
    request: &Request,
    config: &str,
    path: &[&str],
) -> Result<Value, Reply> {
    Ok(match (request.method.as_str(), path) {
        ("PUT", []) => json!(control.add_config(config)),
        ("DELETE", []) => json!(control.remove_config(config)),
        ("GET", ["variables"]) => json!(control.variables(config)),
        ("PUT", ["variables", path @ ..]) => {
            json!(control.set_variable(config, &path.join("/"), &text(&request.body)))
        }
        ("DELETE", ["variables", path @ ..]) => {
            json!(control.remove_variable(config, &path.join("/")))
        }
        ("PUT", ["waiters", name]) => json!(control.add_waiter(config, name, request.json()?)),
        ("GET", ["waiters", name]) => {
            json!(control.waiter_state(config, name).ok_or_else(|| unknown(name))?)
        }
        _ => return Err(unknown(&request.target)),
    })
}

/// The Compute API's events after the first `after`. It waits a second for there to be some.
async fn events(control: &Control, request: &Request) -> Value {
    let after = request.param("after").and_then(|after| after.parse().ok()).unwrap_or(0);
    let news = control.until(|cloud| {
        cloud.compute.events.get(after..).filter(|news| !news.is_empty()).map(|news| json!(news))
    });
    tokio::time::timeout(Duration::from_secs(1), news).await.unwrap_or(json!([]))
}

fn patch_options(control: &Control, changes: Map<String, Value>) -> Result<(), Reply> {
    control.change(|cloud| {
        cloud.options = patched(json!(cloud.options), changes)?;
        Ok(())
    })
}

/// The body's JSON, or the default if there is no body.
fn optional<T: Default + DeserializeOwned>(request: &Request) -> Result<T, Reply> {
    if request.body.is_empty() { Ok(T::default()) } else { request.json() }
}

fn patched<T: DeserializeOwned>(
    mut object: Value,
    changes: Map<String, Value>,
) -> Result<T, Reply> {
    for (key, value) in changes {
        object[key] = value;
    }
    serde_json::from_value(object).map_err(|error| Reply::error(400, error.to_string()))
}

fn unknown(what: &str) -> Reply {
    Reply::error(404, format!("The emulator doesn't know {what}."))
}
