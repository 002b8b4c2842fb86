//! Access tokens: the metadata server gives them out, and the APIs check them.

use std::time::{Duration, Instant};

use serde_json::json;

use crate::cloud::Cloud;
use crate::http::{Reply, Request};
use crate::vm::CLOUD_PLATFORM;

pub struct Token {
    pub vm: String,
    scopes: Vec<String>,
    issued: Instant,
    lifetime: Duration,
}

/// None if the VM doesn't have that service account.
pub fn issue(cloud: &mut Cloud, vm: &str, account: &str) -> Option<Reply> {
    let spec = &cloud.machines.get(vm)?.spec;
    spec.service_account.as_deref().filter(|email| ["default", email].contains(&account))?;
    let seconds = cloud.options.token_lifetime_s;
    let token = Token {
        vm: vm.into(),
        scopes: spec.scopes.clone(),
        issued: Instant::now(),
        lifetime: Duration::from_secs(seconds),
    };
    let secret = format!("ya29.emulated-{}", cloud.next_serial());
    let body = json!({"access_token": secret, "expires_in": seconds, "token_type": "Bearer"});
    cloud.tokens.insert(secret, token);
    Some(Reply::new(200, "application/json", body.to_string()))
}

pub fn token<'a>(cloud: &'a Cloud, request: &Request) -> Option<&'a Token> {
    cloud.tokens.get(request.header("authorization")?.strip_prefix("Bearer ")?)
}

/// Passes a live token that has `cloud-platform` or one of `scopes`.
pub fn authorize(cloud: &Cloud, request: &Request, scopes: &[&str]) -> Result<(), Reply> {
    let token = token(cloud, request)
        .filter(|token| token.issued.elapsed() < token.lifetime)
        .ok_or_else(|| {
            Reply::error(401, "Request had invalid authentication credentials.")
                .with("www-authenticate", r#"Bearer error="invalid_token""#)
        })?;
    let enough = |scope: &String| {
        scope == CLOUD_PLATFORM
            || scope.rsplit_once('/').is_some_and(|(_, name)| scopes.contains(&name))
    };
    match token.scopes.iter().any(enough) {
        true => Ok(()),
        false => Err(Reply::error(403, "Request had insufficient authentication scopes.")),
    }
}
