//! Runtime Configurator's variables.

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE, Engine};
use serde::Deserialize;
use serde_json::{Value, json};

use super::runtime_config::{Config, Contents, Variable, missing};
use super::{no_such_call, page};
use crate::http::{Reply, Request, timestamp};
use crate::options::Options;

#[derive(Deserialize)]
struct Body {
    #[serde(default)]
    name: String,
    text: Option<String>,
    value: Option<String>,
}

/// `room` is what is left of the project's data quota.
pub fn call(
    config: &mut Config,
    options: &Options,
    room: usize,
    request: &Request,
    path: &str,
) -> Result<Value, Reply> {
    let path = &normalise(path);
    match (request.method.as_str(), config.variables.get(path)) {
        ("GET", _) if path.is_empty() => Ok(list(config, options, request)),
        ("POST", _) if path.is_empty() => create(config, room, request),
        ("GET", Some(variable)) => Ok(show(&config.name, path, variable, true)),
        ("PUT", Some(_)) => store(config, room, path, request.json()?),
        ("DELETE", _) => delete(config, path, request.flag("recursive")),
        ("GET" | "PUT", None) => Err(missing("Variable", path)),
        _ => Err(no_such_call()),
    }
}

fn list(config: &Config, options: &Options, request: &Request) -> Value {
    let filter = request.param("filter").unwrap_or_default();
    let wanted = |path: &str| format!("{}/variables/{path}", config.name).starts_with(filter);
    let entries = config.variables.iter().filter(|(path, _)| wanted(path));
    page(options, request, ("pageSize", "variables"), entries, |path, variable| {
        show(&config.name, path, variable, request.flag("returnValues"))
    })
}

fn create(config: &mut Config, room: usize, request: &Request) -> Result<Value, Reply> {
    let body: Body = request.json()?;
    let parent =
        format!("/configs/{}/variables/", config.name.rsplit('/').next().unwrap_or_default());
    let path = body.name.split_once(&parent).map(|(_, path)| normalise(path));
    let path = path.filter(|path| path.len() < 256 && path.split('/').all(is_segment));
    let path =
        path.ok_or_else(|| Reply::error(400, format!("Invalid variable name '{}'.", body.name)))?;
    if config.variables.contains_key(&path) {
        return Err(Reply::error(409, format!("Variable {path} already exists.")));
    }
    if let Some(other) =
        config.variables.keys().find(|other| is_under(other, &path) || is_under(&path, other))
    {
        return Err(Reply::failed_precondition(&format!(
            "Only leaves hold values, and {other} exists."
        )));
    }
    store(config, room, &path, body)
}

fn store(config: &mut Config, room: usize, path: &str, body: Body) -> Result<Value, Reply> {
    let contents = match (body.text, body.value) {
        (Some(_), Some(_)) => return Err(Reply::error(400, "Give text or value, not both.")),
        (Some(text), None) => Contents::Text(text),
        (None, value) => {
            // Google's JSON mapping takes both alphabets.
            let value = value.unwrap_or_default();
            let bytes = BASE64_STANDARD.decode(&value).or_else(|_| BASE64_URL_SAFE.decode(&value));
            Contents::Value(bytes.map_err(|_| Reply::error(400, "value is not base64."))?)
        }
    };
    if contents.bytes().len() >= 4096 {
        return Err(Reply::error(400, "A variable must be shorter than 4096 bytes."));
    }
    if path.len() + contents.bytes().len() > room {
        return Err(Reply::error(429, "Quota exceeded for the project's data."));
    }
    config.set(path, contents);
    Ok(show(&config.name, path, &config.variables[path], true))
}

fn delete(config: &mut Config, path: &str, recursive: bool) -> Result<Value, Reply> {
    let is_prefix = config.variables.keys().any(|other| is_under(other, path));
    if is_prefix && !recursive {
        return Err(Reply::failed_precondition("Deleting a prefix needs recursive=true."));
    }
    if config.variables.remove(path).is_none() && !is_prefix {
        return Err(missing("Variable", path));
    }
    config.variables.retain(|other, _| !is_under(other, path));
    Ok(json!({}))
}

fn show(parent: &str, path: &str, variable: &Variable, with_contents: bool) -> Value {
    let mut shown = json!({"name": format!("{parent}/variables/{path}"), "updateTime": timestamp(variable.updated)});
    match &variable.contents {
        _ if !with_contents => {}
        Contents::Text(text) => shown["text"] = json!(text),
        Contents::Value(bytes) => shown["value"] = BASE64_STANDARD.encode(bytes).into(),
    }
    shown
}

pub fn normalise(path: &str) -> String {
    path.split('/').filter(|segment| !segment.is_empty()).collect::<Vec<_>>().join("/")
}

pub fn is_under(path: &str, prefix: &str) -> bool {
    path.strip_prefix(prefix).is_some_and(|rest| rest.starts_with('/'))
}

fn is_segment(segment: &str) -> bool {
    segment.len() <= 64
        && segment.starts_with(|c: char| c.is_ascii_alphanumeric())
        && !segment.ends_with('-')
        && segment.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
}
