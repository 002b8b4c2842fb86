//! Runtime Configurator: the variables of a config, and repeated requests.

use std::collections::{BTreeMap, HashMap};
use std::time::SystemTime;

use serde_json::{Value, json};

use super::waiters::RunningWaiter;
use super::{Call, no_such_call, variables};
use crate::cloud::{Cloud, PROJECT};
use crate::http::{Reply, text};

#[derive(Default)]
pub struct RuntimeConfig {
    pub configs: BTreeMap<String, Config>,
    /// The first successful reply to each `requestId`.
    replies: HashMap<String, Value>,
}

#[derive(Default)]
pub struct Config {
    /// `projects/<project>/configs/<config>`.
    pub name: String,
    pub variables: BTreeMap<String, Variable>,
    pub waiters: BTreeMap<String, RunningWaiter>,
}

pub struct Variable {
    pub contents: Contents,
    pub updated: SystemTime,
}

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

pub fn answer(cloud: &mut Cloud, call: &Call) -> Result<Value, Reply> {
    let Cloud { runtime_config: service, options, .. } = cloud;
    let request = call.request;
    let id = request.param("requestId").filter(|id| request.method == "POST" && !id.is_empty());
    if id.is_some_and(|id| id.len() > 64) {
        return Err(Reply::error(400, "requestId is longer than 64 characters."));
    }
    if let Some(reply) = id.and_then(|id| service.replies.get(id)) {
        return Ok(reply.clone());
    }
    let ["configs", name, path @ ..] = call.route.path.as_slice() else {
        return Err(no_such_call());
    };
    // Adding it up takes long in a large cluster, and only a write needs it.
    let stored = if request.method == "GET" { 0 } else { service.bytes_stored() };
    let room = options.runtime_config_bytes.saturating_sub(stored);
    let config = service.configs.get_mut(*name).ok_or_else(|| missing("Config", name))?;
    let reply = match path {
        [] if request.method == "GET" => json!({"name": config.name}),
        ["variables", path @ ..] => {
            variables::call(config, options, room, request, &path.join("/"))?
        }
        _ => return Err(no_such_call()),
    };
    service.replies.extend(id.map(|id| (id.into(), reply.clone())));
    Ok(reply)
}

pub fn missing(kind: &str, name: &str) -> Reply {
    Reply::error(404, format!("{kind} {name} was not found."))
}
