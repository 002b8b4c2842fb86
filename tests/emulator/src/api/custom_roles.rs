//! IAM's custom roles. A deleted one keeps its id, and can be undeleted.

use serde_json::{Value, json};

use super::policies::url_safe;
use super::{Call, no_such_call, page};
use crate::cloud::Cloud;
use crate::http::{Reply, fingerprint, items, merge, str_of};
use crate::iam::role_name;

pub fn answer(cloud: &mut Cloud, call: &Call) -> Result<Value, Reply> {
    let (request, id) = (call.request, call.route.name());
    let mut role = match (call.route.verb(), cloud.iam.roles.get(id)) {
        // gcloud asks this only to warn of permissions that custom roles don't support.
        ("queryTestablePermissions", _) => return Ok(json!({})),
        ("create", _) => return create(cloud, &request.object()?),
        ("list", _) => {
            let is_shown = |role: &Value| role["deleted"] != true || request.flag("showDeleted");
            let roles = cloud.iam.roles.iter().filter(|(_, role)| is_shown(role));
            return Ok(page(&cloud.options, request, ("pageSize", "roles"), roles, |_, role| {
                role.clone()
            }));
        }
        (_, None) => {
            return Err(Reply::error(
                404,
                format!("The role named {} was not found.", role_name(id)),
            ));
        }
        ("get", Some(role)) => return Ok(role.clone()),
        (_, Some(role)) => role.clone(),
    };
    match (call.route.verb(), role["deleted"] == true) {
        ("delete", false) => role["deleted"] = true.into(),
        ("undelete", true) => _ = role.as_object_mut().map(|role| role.remove("deleted")),
        ("patch", false) => {
            let changes = request.object()?;
            if changes["etag"].as_str().is_some_and(|etag| role["etag"] != url_safe(etag)) {
                return Err(Reply::aborted("The role was changed by someone else."));
            }
            match request.param("updateMask").filter(|mask| !mask.is_empty()) {
                Some(mask) => replace_fields(&mut role, &changes, mask)?,
                None => merge(&mut role, changes),
            }
        }
        ("delete" | "patch", true) => {
            return Err(Reply::failed_precondition("The role is deleted."));
        }
        ("undelete", false) => return Err(Reply::failed_precondition("The role is not deleted.")),
        _ => return Err(no_such_call()),
    }
    store(cloud, id, role)
}

/// A field that the mask names and `changes` lacks is cleared.
fn replace_fields(role: &mut Value, changes: &Value, mask: &str) -> Result<(), Reply> {
    for path in mask.split(',') {
        let field = match path {
            "included_permissions" => "includedPermissions",
            "description" | "includedPermissions" | "stage" | "title" => path,
            _ => return Err(Reply::error(400, format!("Invalid update mask path '{path}'."))),
        };
        match changes.get(field) {
            Some(value) => role[field] = value.clone(),
            None => _ = role.as_object_mut().map(|role| role.remove(field)),
        }
    }
    Ok(())
}

fn create(cloud: &mut Cloud, body: &Value) -> Result<Value, Reply> {
    let id = str_of(&body["roleId"]);
    if !(3..=64).contains(&id.len())
        || !id.chars().all(|c| c.is_ascii_alphanumeric() || "_.".contains(c))
    {
        return Err(Reply::error(400, format!("The role id {id} is invalid.")));
    }
    match cloud.iam.roles.get(id) {
        Some(role) if role["deleted"] == true => Err(Reply::failed_precondition(&format!(
            "You can't create a role with role_id ({id}) where there is an existing role with that role_id in a deleted state."
        ))),
        Some(_) => Err(Reply::error(409, format!("A role named {id} already exists."))),
        None => store(cloud, id, body["role"].clone()),
    }
}

fn store(cloud: &mut Cloud, id: &str, fields: Value) -> Result<Value, Reply> {
    let is_malformed = |name: &&str| name.split('.').filter(|word| !word.is_empty()).count() != 3;
    if let Some(name) = items(&fields["includedPermissions"]).map(str_of).find(is_malformed) {
        return Err(Reply::error(400, format!("Permission {name} is not valid.")));
    }
    let mut role = json!({});
    merge(&mut role, fields);
    merge(&mut role, json!({"name": role_name(id), "etag": fingerprint(&cloud.next_serial())}));
    cloud.iam.roles.insert(id.into(), role.clone());
    Ok(role)
}
