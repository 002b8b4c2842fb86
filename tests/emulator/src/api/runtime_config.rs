//! Runtime Configurator: configs, quotas and repeated requests.

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use super::waiters::{self, RunningWaiter};
use super::{no_such_call, variables};
use crate::cloud::{Cloud, PROJECT};
use crate::control::Control;
use crate::http::{Answer, Reply, Request, text};
use crate::limit::Limit;

#[derive(Default)]
pub struct RuntimeConfig {
    pub configs: BTreeMap<String, Config>,
    /// The first successful reply to each `requestId`.
    replies: HashMap<String, Reply>,
    quotas: HashMap<&'static str, Limit>,
}

#[derive(Default)]
pub struct Config {
    /// `projects/<project>/configs/<config>`.
    pub name: String,
    pub variables: BTreeMap<String, Variable>,
    pub waiters: BTreeMap<String, RunningWaiter>,
}

#[derive(Clone, PartialEq)]
pub struct Variable {
    pub contents: Contents,
    pub updated: SystemTime,
}

#[derive(Clone, PartialEq)]
pub enum Contents {
    Text(String),
    Value(Vec<u8>),
}

impl Contents {
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Text(text) => text.as_bytes(),
            Self::Value(bytes) => bytes,
        }
    }

    pub fn to_text(&self) -> String {
        text(self.bytes())
    }
}

impl RuntimeConfig {
    pub fn ensure(&mut self, config: &str) -> &mut Config {
        let name = format!("projects/{PROJECT}/configs/{config}");
        self.configs.entry(config.into()).or_insert(Config { name, ..Config::default() })
    }

    fn bytes_stored(&self) -> usize {
        let variables = self.configs.values().flat_map(|config| &config.variables);
        variables.map(|(path, variable)| path.len() + variable.contents.bytes().len()).sum()
    }
}

impl Config {
    pub fn set(&mut self, path: &str, contents: Contents) {
        self.variables.insert(path.into(), Variable { contents, updated: SystemTime::now() });
        self.settle_waiters();
    }
}

pub async fn answer(control: &Control, request: &Request, path: &[&str]) -> Answer {
    let watched = match path {
        [config, "variables", path @ ..] if request.method == "POST" => {
            path.join("/").strip_suffix(":watch").map(|path| (config, path.to_owned()))
        }
        _ => None,
    };
    admit(&mut control.lock(), request, watched.is_some())?;
    if let Some((config, path)) = watched {
        return variables::watch(control, request, config, &path).await;
    }
    control.change(|cloud| {
        let id = request.param("requestId").filter(|id| request.method == "POST" && !id.is_empty());
        if id.is_some_and(|id| id.len() > 64) {
            return Err(Reply::error(400, "requestId is longer than 64 characters."));
        }
        if let Some(reply) = id.and_then(|id| cloud.runtime_config.replies.get(id)) {
            return Ok(reply.clone());
        }
        let reply = Reply::json(&call(cloud, request, path)?);
        cloud.runtime_config.replies.extend(id.map(|id| (id.into(), reply.clone())));
        Ok(reply)
    })
}

fn admit(cloud: &mut Cloud, request: &Request, is_watch: bool) -> Result<(), Reply> {
    let options = &cloud.options;
    if !options.runtime_config_enabled {
        let message = format!(
            "Cloud Runtime Configuration API has not been used in project {PROJECT} before or it is disabled."
        );
        return Err(Reply::error(403, message));
    }
    let (metric, calls) = match request.method.as_str() {
        _ if is_watch => ("Watch requests", options.runtime_config_watches),
        "GET" => ("Read requests", options.runtime_config_reads),
        _ => ("Write requests", options.runtime_config_writes),
    };
    let quota = cloud.runtime_config.quotas.entry(metric).or_default();
    match quota.admit(&[(calls, Duration::from_millis(options.quota_window_ms))]) {
        true => Ok(()),
        false => Err(Reply::error(429, format!("Quota exceeded for quota metric '{metric}'."))),
    }
}

fn call(cloud: &mut Cloud, request: &Request, path: &[&str]) -> Result<Value, Reply> {
    let Cloud { runtime_config: service, options, .. } = cloud;
    let method = request.method.as_str();
    let [name, path @ ..] = path else {
        return match method {
            "POST" => create_config(service, request),
            _ => Err(no_such_call()),
        };
    };
    let room = options.runtime_config_bytes.saturating_sub(service.bytes_stored());
    let config = service.configs.get_mut(*name).ok_or_else(|| missing("Config", name))?;
    match (method, path) {
        ("GET", []) => Ok(json!({"name": config.name})),
        ("DELETE", []) => {
            service.configs.remove(*name);
            Ok(json!({}))
        }
        (_, ["variables", path @ ..]) => {
            variables::call(config, options, room, request, &path.join("/"))
        }
        _ => waiters::call(config, options, request, path),
    }
}

fn create_config(service: &mut RuntimeConfig, request: &Request) -> Result<Value, Reply> {
    let body: Value = request.json()?;
    let name =
        body["name"].as_str().and_then(|name| name.split_once("/configs/")).map(|parts| parts.1);
    let name = name.filter(|name| variables::is_segment(name) && name.len() < 64);
    let name = name.ok_or_else(|| Reply::error(400, "Invalid config name."))?;
    if service.configs.contains_key(name) {
        return Err(Reply::error(409, format!("Config {name} already exists.")));
    }
    Ok(json!({"name": service.ensure(name).name}))
}

pub fn missing(kind: &str, name: &str) -> Reply {
    Reply::error(404, format!("{kind} {name} was not found."))
}
