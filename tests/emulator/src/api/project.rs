//! The project itself: Resource Manager, and Service Usage, which turns APIs on.

use serde_json::{Value, json};

use super::route::Service;
use super::{Call, no_such_call, page, policies};
use crate::cloud::{Cloud, PROJECT, PROJECT_NUMBER};
use crate::http::{Reply, items, str_of};
use crate::iam::THE_PROJECT;

pub fn answer(cloud: &mut Cloud, call: &Call) -> Result<Value, Reply> {
    let (request, name) = (call.request, call.route.name());
    match call.route.method.as_str() {
        "projects.get" => Ok(json!({
            "projectId": PROJECT,
            "projectNumber": PROJECT_NUMBER.to_string(),
            "name": PROJECT,
            "lifecycleState": "ACTIVE",
        })),
        "projects.getIamPolicy" | "projects.setIamPolicy" => policies::answer(cloud, call),
        "projects.testIamPermissions" => {
            let is_held = |name: &&str| cloud.iam.allows(&call.caller.member, name, THE_PROJECT);
            let asked = request.object()?;
            let held: Vec<_> = items(&asked["permissions"]).map(str_of).filter(is_held).collect();
            Ok(if held.is_empty() { json!({}) } else { json!({"permissions": held}) })
        }
        "services.get" => Ok(show(cloud, name)),
        "services.list" => {
            let enabled = cloud.services.iter().map(|name| (name, ()));
            Ok(page(&cloud.options, request, ("pageSize", "services"), enabled, |name, ()| {
                show(cloud, name)
            }))
        }
        "services.enable" => enable(cloud, &[name]),
        "services.batchEnable" => {
            enable(cloud, &items(&request.object()?["serviceIds"]).map(str_of).collect::<Vec<_>>())
        }
        "operations.get" => {
            Ok(json!({"name": format!("operations/{name}"), "done": true, "response": {}}))
        }
        _ => Err(no_such_call()),
    }
}

fn enable(cloud: &mut Cloud, names: &[&str]) -> Result<Value, Reply> {
    if let Some(name) = names.iter().find(|name| !name.ends_with(".googleapis.com")) {
        return Err(Reply::error(
            403,
            format!("Not found or permission denied for service(s): {name}."),
        ));
    }
    cloud.services.extend(names.iter().map(ToString::to_string));
    Ok(json!({"name": format!("operations/acf.p2-{PROJECT_NUMBER}-{}", cloud.next_serial())}))
}

fn show(cloud: &Cloud, name: &str) -> Value {
    json!({
        "name": format!("projects/{PROJECT_NUMBER}/services/{name}"),
        "parent": format!("projects/{PROJECT_NUMBER}"),
        "config": {"name": name},
        "state": if cloud.services.contains(name) { "ENABLED" } else { "DISABLED" },
    })
}

pub fn check_enabled(cloud: &Cloud, service: Service) -> Result<(), Reply> {
    let host = format!("{}.googleapis.com", service.name());
    let is_enabled = match service {
        Service::ResourceManager | Service::Usage => true,
        Service::RuntimeConfig if !cloud.options.runtime_config_enabled => false,
        _ => !cloud.options.strict || cloud.services.contains(&host),
    };
    let message =
        format!("The API {host} has not been used in project {PROJECT} before or it is disabled.");
    match service {
        _ if is_enabled => Ok(()),
        Service::Compute => Err(super::compute::refusal(403, "accessNotConfigured", &message)),
        _ => Err(Reply::error(403, message)),
    }
}
