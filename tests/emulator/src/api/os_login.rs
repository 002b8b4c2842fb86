//! OS Login, as far as `gcloud compute ssh` needs it: a user's POSIX name and public keys.

use serde_json::{Value, json};

use super::{Call, no_such_call};
use crate::cloud::{Cloud, PROJECT};
use crate::http::{Reply, fingerprint, str_of};

pub fn answer(cloud: &mut Cloud, call: &Call) -> Result<Value, Reply> {
    let email = call.caller.email();
    if call.route.name() != email {
        return Err(Reply::error(
            403,
            "End user credentials must match the user specified in the request.",
        ));
    }
    match call.route.method.as_str() {
        "loginProfile.list" => Ok(profile(cloud, email)),
        "users.importSshPublicKey" => {
            let key = str_of(&call.request.object()?["key"]).to_owned();
            cloud.ssh_keys.entry(email.into()).or_default().insert(key);
            Ok(json!({"loginProfile": profile(cloud, email)}))
        }
        _ => Err(no_such_call()),
    }
}

/// A user has no POSIX account before their first key.
fn profile(cloud: &Cloud, email: &str) -> Value {
    let Some(keys) = cloud.ssh_keys.get(email) else { return json!({"name": email}) };
    let key =
        |key: &String| (fingerprint(key), json!({"key": key, "fingerprint": fingerprint(key)}));
    let username = email.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    json!({
        "name": email,
        "posixAccounts": [{"primary": true, "username": username, "accountId": PROJECT, "operatingSystemType": "LINUX"}],
        "sshPublicKeys": keys.iter().map(key).collect::<Value>(),
    })
}
