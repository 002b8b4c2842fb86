//! Who may do what: the machines' accounts, the two custom roles, and every grant.

use std::collections::BTreeSet;

use mill_core::cluster::role::Role;
use serde_json::json;
use strum::VariantArray;

use super::planner::{Claim, Planner};
use super::{Action, Verb};
use crate::cluster_file::Cluster;
use crate::google::json::{items, text};
use crate::google::policy::Grant;
use crate::layout::{Kind, Layout, Resource};
use crate::record::Record;
use crate::roles::{CustomRole, POWER, READER, ROLES};

const ACCOUNT_USER: &str = "roles/iam.serviceAccountUser";
const SECRET_READER: &str = "roles/secretmanager.secretAccessor";

pub fn accounts_and_roles(planner: &mut Planner) {
    let layout = planner.layout;
    for account in accounts(layout) {
        if let Claim::Absent = planner.claim(&account) {
            let fields = layout.marked(Kind::Account, json!({}));
            let body = json!({"accountId": account.name, "serviceAccount": fields});
            let action = Action::post(layout.collection(Kind::Account), body);
            planner.add(Verb::Create, &account, action).needs(&["iam.serviceAccounts.create"]);
        }
    }
    ROLES.iter().for_each(|role| custom_role(planner, role));
}

fn custom_role(planner: &mut Planner, role: &CustomRole) {
    let (layout, resource) = (planner.layout, Kind::Role.named(role.id));
    let Some(found) = planner.survey.get(&resource) else {
        let fields = json!({"title": role.id, "includedPermissions": role.permissions});
        let body = json!({"roleId": role.id, "role": layout.marked(Kind::Role, fields)});
        let action = Action::post(layout.collection(Kind::Role), body);
        planner.add(Verb::Create, &resource, action).needs(&["iam.roles.create"]);
        return;
    };
    let has: BTreeSet<_> = items(&found["includedPermissions"]).map(text).collect();
    let needs: BTreeSet<_> = role.permissions.iter().copied().collect();
    let is_deleted = found["deleted"] == true;
    // Another cluster's role may be shared as it is, whoever made it.
    if (has == needs && !is_deleted) || !matches!(planner.claim(&resource), Claim::Ours(_)) {
        return;
    }
    if is_deleted {
        planner.call(Verb::Update, &resource, "undelete", json!({})).detail("undelete it");
    }
    if !has.is_superset(&needs) {
        // Other clusters may rely on the permissions that this one has no use for.
        let mut fields = json!({"includedPermissions": &has | &needs});
        if !is_deleted {
            fields["etag"] = found["etag"].clone();
        }
        let added: Vec<_> = needs.difference(&has).copied().collect();
        let step = planner.patch(&resource, fields).detail(format!("add {}", added.join(", ")));
        if let Action::Call { url, .. } = &mut step.action {
            *url = url.clone().query("updateMask", "includedPermissions");
        }
    }
}

pub fn policies(planner: &mut Planner, cluster: &Cluster) {
    let wanted = grants(planner.layout, cluster);
    let (layout, survey) = (planner.layout, planner.survey);
    let of_others = other_clusters(planner);
    let is_there = |grant: &Grant| survey.policies.get(&grant.on).is_some_and(|p| grant.is_in(p));
    let was_found = |grant: &&Grant| match planner.old.grants.contains(*grant) {
        true => planner.old.found_grants.contains(*grant),
        false => {
            let is_by_mill = |other: &Record| {
                other.grants.contains(*grant) && !other.found_grants.contains(*grant)
            };
            is_there(grant) && !is_about_cluster(layout, grant) && !of_others.iter().any(is_by_mill)
        }
    };
    planner.record.found_grants = wanted.iter().filter(was_found).cloned().collect();
    let add = wanted.iter().filter(|grant| !is_there(grant)).cloned().collect();
    planner.record.grants = wanted;
    change_policies(planner, add, |_| true);
}

/// Adds `add`, and removes what the old record has and the new one lacks, where `matters`.
pub fn change_policies(
    planner: &mut Planner,
    add: Vec<Grant>,
    matters: impl Fn(&Resource) -> bool,
) {
    let (layout, survey, of_others) = (planner.layout, planner.survey, other_clusters(planner));
    let is_to_go = |grant: &&Grant| {
        matters(&grant.on)
            && !planner.old.found_grants.contains(*grant)
            && !of_others.iter().any(|other| other.grants.contains(*grant))
            && survey.policies.get(&grant.on).is_some_and(|policy| grant.is_in(policy))
    };
    let remove: Vec<_> =
        planner.old.grants.difference(&planner.record.grants).filter(is_to_go).cloned().collect();

    for resource in add.iter().chain(&remove).map(|grant| &grant.on).collect::<BTreeSet<_>>() {
        let on_it = |all: &[Grant]| all.iter().filter(|g| g.on == *resource).cloned().collect();
        let (add, remove): (Vec<_>, Vec<_>) = (on_it(&add), on_it(&remove));
        let words = [("grant to", &add), ("revoke from", &remove)].into_iter();
        let detail = words.filter(|(_, grants)| !grants.is_empty()).map(|(verb, grants)| {
            let members: BTreeSet<_> = grants.iter().map(|grant| short(layout, grant)).collect();
            format!("{verb} {}", Vec::from_iter(members).join(", "))
        });
        let detail = detail.collect::<Vec<_>>().join("; ");
        (planner.add(Verb::Update, resource, Action::Policy { add, remove }).detail(detail))
            .after(accounts(layout).chain(ROLES.map(|role| Kind::Role.named(role.id))))
            .needs(&[&resource.kind.permission("setIamPolicy")]);
    }
}

pub fn accounts(layout: &Layout) -> impl Iterator<Item = Resource> {
    Role::VARIANTS.iter().map(|role| layout.account(*role))
}

fn grants(layout: &Layout, cluster: &Cluster) -> BTreeSet<Grant> {
    let mut all = BTreeSet::new();
    let mut grant = |on: Resource, role: &str, member: &str| {
        all.insert(Grant { on, role: role.into(), member: member.into() });
    };
    let custom = |role: CustomRole| layout.link(&Kind::Role.named(role.id));
    for &role in Role::VARIANTS {
        let member = &member(layout, &layout.account(role));
        grant(layout.the_project(), &custom(READER), member);
        grant(layout.host_key(), SECRET_READER, member);
        if role != Role::Filer {
            grant(layout.munge_key(), SECRET_READER, member);
        }
        if role == Role::Control {
            grant(layout.the_project(), &custom(POWER), member);
            grant(layout.account(Role::Compute), ACCOUNT_USER, member);
        }
    }
    // OS Login lets people into only those VMs whose account they may use.
    let people = [
        (&cluster.users, "roles/compute.osLogin", &[Role::Login][..]),
        (&cluster.admins, "roles/compute.osAdminLogin", Role::VARIANTS),
    ];
    for (members, login, machines) in people {
        for member in members {
            for role in [login, "roles/iap.tunnelResourceAccessor", &custom(READER)] {
                grant(layout.the_project(), role, member);
            }
            machines.iter().for_each(|role| grant(layout.account(*role), ACCOUNT_USER, member));
        }
    }
    all
}

fn member(layout: &Layout, account: &Resource) -> String {
    format!("serviceAccount:{}", layout.email(account))
}

/// Such a grant has no use without the cluster, whoever made it.
fn is_about_cluster(layout: &Layout, grant: &Grant) -> bool {
    grant.on.kind != Kind::Project
        || accounts(layout).any(|account| grant.member == member(layout, &account))
}

fn short(layout: &Layout, grant: &Grant) -> String {
    let own = accounts(layout).find(|account| grant.member == member(layout, account));
    own.map_or_else(|| grant.member.clone(), |account| account.name)
}

/// People may have the same role on the project for the sake of two clusters.
fn other_clusters(planner: &Planner) -> Vec<Record> {
    let attributes = &planner.survey.attributes;
    let others = Record::clusters(attributes).filter(|name| *name != planner.layout.name);
    others.filter_map(|name| Record::read(attributes, name).ok()?).collect()
}
