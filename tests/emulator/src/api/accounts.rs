//! IAM's service accounts.

use std::time::Instant;

use serde_json::{Value, json};

use super::compute::is_rfc1035;
use super::{Call, no_such_call, page, policies};
use crate::cloud::{Cloud, PROJECT};
use crate::http::{Reply, merge, str_of};
use crate::iam::{Account, account_email};

pub fn answer(cloud: &mut Cloud, call: &Call) -> Result<Value, Reply> {
    let (email, accounts) = (call.route.name(), &cloud.iam.accounts);
    let known = accounts.get(email).filter(|account| account.usable_at <= Instant::now());
    match (call.route.verb(), known) {
        ("create", _) => create(cloud, call.request.object()?),
        ("list", _) => {
            let show = |_: &str, account: &Account| account.shown.clone();
            Ok(page(&cloud.options, call.request, ("pageSize", "accounts"), accounts.iter(), show))
        }
        (_, None) => Err(Reply::error(404, "Unknown service account")),
        ("get", Some(account)) => Ok(account.shown.clone()),
        ("delete", _) => {
            cloud.iam.delete_account(email);
            Ok(json!({}))
        }
        ("getIamPolicy" | "setIamPolicy", _) => policies::answer(cloud, call),
        _ => Err(no_such_call()),
    }
}

fn create(cloud: &mut Cloud, body: Value) -> Result<Value, Reply> {
    let id = str_of(&body["accountId"]);
    if !(6..=30).contains(&id.len()) || !is_rfc1035(id) {
        let message =
            format!("The account ID \"{id}\" must be an RFC 1035 name of 6 to 30 characters.");
        return Err(Reply::error(400, message));
    }
    if cloud.iam.accounts.contains_key(&account_email(id)) {
        let message =
            format!("Service account {id} already exists within project projects/{PROJECT}.");
        return Err(Reply::error(409, message));
    }
    let usable_at = Instant::now() + cloud.options.scaled(cloud.options.new_account_ms);
    let unique_id = cloud.next_id();
    let account = cloud.iam.add_account(id, unique_id, usable_at);
    merge(account, body["serviceAccount"].clone());
    Ok(account.clone())
}
