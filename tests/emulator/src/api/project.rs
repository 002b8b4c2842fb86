//! Resource Manager: the project itself, and its policy.

use serde_json::{Value, json};

use super::{Call, no_such_call, policies};
use crate::cloud::{Cloud, PROJECT, PROJECT_NUMBER};
use crate::http::{Reply, items, str_of};
use crate::iam::THE_PROJECT;

pub fn answer(cloud: &mut Cloud, call: &Call) -> Result<Value, Reply> {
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
            let asked = call.request.object()?;
            let held: Vec<_> = items(&asked["permissions"]).map(str_of).filter(is_held).collect();
            Ok(if held.is_empty() { json!({}) } else { json!({"permissions": held}) })
        }
        _ => Err(no_such_call()),
    }
}
