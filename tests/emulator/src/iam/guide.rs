//! The guide's accounts and roles, read from its own commands so that the two can't differ.

use std::time::Instant;

use serde_json::json;

use super::{Iam, THE_PROJECT, account_email, role_name};
use crate::cloud::Cloud;
use crate::vm::{Vm, default_account};

const GUIDE: &str = include_str!("../../../../docs/gcloud.md");
const GUIDE_CLUSTER: &str = "hpc";

pub fn apply(cloud: &mut Cloud, cluster: &str) {
    let email = |role: &str| account_email(&format!("{cluster}-{role}"));
    for line in GUIDE.replace("\\\n", " ").lines() {
        let words: Vec<_> = line.split_whitespace().collect();
        let [command, subject, rest @ ..] = words.as_slice() else { continue };
        let (resource, role) = match *command {
            "define_role" => {
                let permissions: Vec<_> =
                    rest.iter().flat_map(|word| expand_braces(word)).collect();
                let role = json!({"name": role_name(subject), "includedPermissions": permissions});
                cloud.iam.roles.insert(subject.to_string(), role);
                continue;
            }
            "grant_role" => (THE_PROJECT.into(), role_name(subject)),
            "grant_use_of" => (
                format!("serviceAccounts/{}", email(subject)),
                "roles/iam.serviceAccountUser".into(),
            ),
            "grant_secret" => (
                format!("secrets/{}", subject.replacen(GUIDE_CLUSTER, cluster, 1)),
                "roles/secretmanager.secretAccessor".into(),
            ),
            _ => continue,
        };
        for holder in rest {
            let id = cloud.next_id();
            cloud.iam.add_account(&format!("{cluster}-{holder}"), id, Instant::now());
            cloud.iam.grant(&resource, &role, &format!("serviceAccount:{}", email(holder)));
        }
    }
    cloud
        .project_attributes_mut()
        .insert(format!("{cluster}_mill-node-service-account"), email("compute"));
    cloud.iam.guide_cluster = Some(cluster.into());
    for id in cloud.machines.iter().map(|machine| machine.id).collect::<Vec<_>>() {
        if let Some(machine) = cloud.machines.with_id_mut(id) {
            cloud.iam.assign_account(&mut machine.spec);
        }
    }
}

/// `a.{b,c}` is `a.b` and `a.c`.
fn expand_braces(word: &str) -> Vec<String> {
    match word.strip_suffix('}').and_then(|word| word.split_once('{')) {
        Some((stem, endings)) => {
            endings.split(',').map(|ending| format!("{stem}{ending}")).collect()
        }
        None => vec![word.into()],
    }
}

impl Iam {
    /// Under the guide's roles, replaces the default account with the one for the VM's name.
    pub fn assign_account(&self, vm: &mut Vm) {
        let Some(cluster) = &self.guide_cluster else { return };
        if vm.service_account == Some(default_account()) {
            let mut words = vm.name.split('-').skip(cluster.split('-').count());
            let role = words.next().filter(|word| ["filer", "control", "login"].contains(word));
            vm.service_account =
                Some(account_email(&format!("{cluster}-{}", role.unwrap_or("compute"))));
        }
    }
}
