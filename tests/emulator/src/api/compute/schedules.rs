//! Snapshot schedules, the one kind of resource policy here. They take no snapshots.

use serde_json::{Value, json};

use super::{bad_request, invalid, name_in, path_of, region_of, resources};
use crate::api::Call;
use crate::cloud::Cloud;
use crate::http::{Reply, items, str_of};

const PERIODS: [&str; 3] = ["hourlySchedule", "dailySchedule", "weeklySchedule"];

pub fn prepare(_: &mut Cloud, _: &Call, policy: &mut Value) -> Result<(), Reply> {
    let schedule = &policy["snapshotSchedulePolicy"]["schedule"];
    if PERIODS.iter().filter(|period| schedule[period].is_object()).count() != 1 {
        let why = "Exactly one of the hourly, daily and weekly schedules must be given.";
        return Err(invalid("resource.snapshotSchedulePolicy.schedule", schedule, why));
    }
    policy["status"] = "READY".into();
    Ok(())
}

/// The URLs of the schedules that a disk, or a request about one, names.
pub fn resolve(cloud: &mut Cloud, call: &Call, body: &Value) -> Result<Vec<Value>, Reply> {
    let parent = format!("regions/{}/resourcePolicies", region_of(name_in(&call.route.scope)));
    let url = |reference: &Value| {
        let path = path_of(str_of(reference), &parent);
        if !path.starts_with(&parent) {
            return Err(invalid("resourcePolicies", reference, "It must be in the disk's region."));
        }
        call.require(cloud, "compute.resourcePolicies.use", &path)?;
        Ok(resources::ready(cloud, &path)?["selfLink"].clone())
    };
    items(&body["resourcePolicies"]).map(url).collect()
}

/// A disk's `addResourcePolicies` and `removeResourcePolicies`.
pub fn change(cloud: &mut Cloud, call: &Call) -> Result<String, Reply> {
    let adds = call.route.verb() == "addResourcePolicies";
    let named = resolve(cloud, call, &call.request.object()?)?;
    let disk = resources::ready(cloud, &call.route.resource())?;
    let mut policies: Vec<_> = items(&disk["resourcePolicies"]).cloned().collect();
    for url in named {
        match (adds, policies.contains(&url)) {
            (true, false) => policies.push(url),
            (false, true) => policies.retain(|other| *other != url),
            (true, true) => return Err(bad_request("The disk has this resource policy already.")),
            (false, false) => return Err(bad_request("The disk lacks this resource policy.")),
        }
    }
    resources::amend(cloud, call, json!({"resourcePolicies": policies}))
}
