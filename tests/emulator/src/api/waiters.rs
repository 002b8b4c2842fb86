//! Runtime Configurator's waiters, and their operations.

use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::runtime_config::{Config, missing};
use super::variables::{is_under, normalise};
use super::{no_such_call, page};
use crate::http::{Reply, Request, timestamp};
use crate::options::Options;

/// Each condition is a prefix, and how many variables under it meet the condition.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Waiter {
    pub success: (String, usize),
    pub failure: Option<(String, usize)>,
    pub timeout_s: f64,
}

impl Waiter {
    /// Waits ten minutes for `count` variables under `<prefix>/success`, or one under
    /// `<prefix>/failure`.
    pub fn new(prefix: &str, count: usize) -> Self {
        Self {
            success: (format!("/{prefix}/success"), count),
            failure: Some((format!("/{prefix}/failure"), 1)),
            timeout_s: 600.0,
        }
    }
}

#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum WaiterState {
    Pending,
    Succeeded,
    Failed,
    TimedOut,
}

pub struct RunningWaiter {
    spec: Waiter,
    created: SystemTime,
    verdict: Option<WaiterState>,
}

impl RunningWaiter {
    pub fn state(&self) -> WaiterState {
        let late = self.created.elapsed().unwrap_or_default().as_secs_f64() >= self.spec.timeout_s;
        self.verdict.unwrap_or(if late { WaiterState::TimedOut } else { WaiterState::Pending })
    }
}

impl Config {
    pub fn add_waiter(&mut self, name: &str, spec: Waiter) {
        self.waiters
            .insert(name.into(), RunningWaiter { spec, created: SystemTime::now(), verdict: None });
        self.settle_waiters();
    }

    /// A verdict is final, and failure is tested first.
    pub fn settle_waiters(&mut self) {
        let is_met = |(prefix, count): &(String, usize)| {
            let prefix = normalise(prefix);
            let counts = |path: &&String| **path == prefix || is_under(path, &prefix);
            self.variables.keys().filter(counts).count() >= *count
        };
        for waiter in
            self.waiters.values_mut().filter(|waiter| waiter.state() == WaiterState::Pending)
        {
            if waiter.spec.failure.as_ref().is_some_and(is_met) {
                waiter.verdict = Some(WaiterState::Failed);
            } else if is_met(&waiter.spec.success) {
                waiter.verdict = Some(WaiterState::Succeeded);
            }
        }
    }
}

pub fn call(
    config: &mut Config,
    options: &Options,
    request: &Request,
    path: &[&str],
) -> Result<Value, Reply> {
    let show = |name: &str, waiter: &RunningWaiter| show(&config.name, name, waiter, options);
    let find = |name: &str| config.waiters.get(name).ok_or_else(|| missing("Waiter", name));
    match (request.method.as_str(), path) {
        ("POST", ["waiters"]) => create(config, &request.json()?),
        ("GET", ["waiters"]) => {
            Ok(page(options, request, ("pageSize", "waiters"), config.waiters.iter(), show))
        }
        ("GET", ["waiters", name]) => Ok(show(name, find(name)?)),
        ("DELETE", ["waiters", name]) => {
            config.waiters.remove(*name).map(|_| json!({})).ok_or_else(|| missing("Waiter", name))
        }
        ("GET", ["operations", "waiters", name]) => {
            let mut waiter = show(name, find(name)?);
            let name = format!("{}/operations/waiters/{name}", config.name);
            Ok(match find(path[2])?.state() {
                WaiterState::Pending => json!({"name": name}),
                WaiterState::Succeeded => {
                    waiter["@type"] =
                        "type.googleapis.com/google.cloud.runtimeconfig.v1beta1.Waiter".into();
                    json!({"name": name, "done": true, "response": waiter})
                }
                _ => json!({"name": name, "done": true, "error": waiter["error"]}),
            })
        }
        _ => Err(no_such_call()),
    }
}

fn create(config: &mut Config, body: &Value) -> Result<Value, Reply> {
    let invalid = |field| Reply::error(400, format!("The waiter's {field} is missing or invalid."));
    let condition = |field: &str| {
        let cardinality = &body[field]["cardinality"];
        let number = cardinality["number"].as_u64().unwrap_or(1);
        Some((cardinality["path"].as_str()?.to_owned(), usize::try_from(number).ok()?))
    };
    let name =
        body["name"].as_str().and_then(|name| name.split_once("/waiters/")).map(|parts| parts.1);
    let name = name.filter(|name| is_rfc1035(name)).ok_or_else(|| invalid("name"))?;
    let timeout = body["timeout"].as_str().and_then(|text| text.strip_suffix('s')?.parse().ok());
    let timeout = timeout.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let waiter = Waiter {
        success: condition("success").ok_or_else(|| invalid("success"))?,
        failure: condition("failure"),
        timeout_s: timeout.ok_or_else(|| invalid("timeout"))?.as_secs_f64(),
    };
    if config.waiters.contains_key(name) {
        return Err(Reply::error(409, format!("Waiter {name} already exists.")));
    }
    config.add_waiter(name, waiter);
    Ok(json!({"name": format!("{}/operations/waiters/{name}", config.name)}))
}

fn show(parent: &str, name: &str, waiter: &RunningWaiter, options: &Options) -> Value {
    let condition =
        |(path, number): &(String, usize)| json!({"cardinality": {"path": path, "number": number}});
    let mut shown = json!({
        "name": format!("{parent}/waiters/{name}"),
        "timeout": format!("{}s", waiter.spec.timeout_s),
        "success": condition(&waiter.spec.success),
        "createTime": timestamp(waiter.created),
    });
    if let Some(failure) = &waiter.spec.failure {
        shown["failure"] = condition(failure);
    }
    match waiter.state() {
        WaiterState::Pending => return shown,
        WaiterState::Succeeded => {}
        WaiterState::Failed => {
            shown["error"] = json!({"code": options.waiter_failure_code, "message": "Failure condition satisfied."});
        }
        WaiterState::TimedOut => shown["error"] = json!({"code": 4, "message": "Timeout expired."}),
    }
    shown["done"] = true.into();
    shown
}

pub fn is_rfc1035(name: &str) -> bool {
    name.len() < 64
        && name.starts_with(|c: char| c.is_ascii_lowercase())
        && !name.ends_with('-')
        && name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-')
}
