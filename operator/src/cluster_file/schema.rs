//! The JSON schema of the file, for editors. It is made from the tables that the reader uses.
//!
//! It has the keys and their shapes, in the manual's spelling. Only `mill check` knows the rest.

use mill_core::catalog::machine_type::predefined_names;
use mill_core::cluster::node_class::flags;
use mill_core::cluster::settings::keys as agent;
use mill_core::slurm::vocabulary::Scope;
use serde_json::{Map, Value, json};

use super::keys::{self, Absent, Key, Kind};
use super::{settings, slurm_keys};

/// Where the Debian package puts it.
pub const INSTALLED: &str = "/usr/share/mill/cluster.schema.json";

pub fn schema() -> Value {
    let mut schema = section("");
    schema["$schema"] = "http://json-schema.org/draft-07/schema#".into();
    schema["title"] = "A cluster file of mill".into();
    schema["definitions"] = json!({
        "machine-type": {"type": "string", "examples": predefined_names().collect::<Vec<_>>()},
        "slurm-value": {"type": ["string", "number", "boolean", "array"]},
    });
    schema
}

fn section(path: &str) -> Value {
    let mut properties = match path {
        "nodes.*" => flags::names().map(|flag| (flag.into(), flag_value(flag))).collect(),
        "partitions.*" => slurm(Scope::Partition),
        _ => Map::new(),
    };
    properties.extend(keys::in_section(path).map(|key| (key.name().into(), property(key))));
    let required = keys::in_section(path).filter(|key| matches!(key.absent, Absent::Required(_)));
    let mut section = object(properties);
    if let Some(required) =
        Some(required.map(Key::name).collect::<Vec<_>>()).filter(|all| !all.is_empty())
    {
        section["type"] = "object".into();
        section["required"] = required.into();
    }
    section
}

/// A key with nothing under it is null.
fn object(properties: Map<String, Value>) -> Value {
    json!({"type": ["object", "null"], "properties": properties, "additionalProperties": false})
}

fn property(key: &Key) -> Value {
    let mut property = match key.kind {
        Kind::Section => section(key.path),
        Kind::Text if ["machine-type", "high", "low"].contains(&key.name()) => {
            json!({"allOf": [{"$ref": "#/definitions/machine-type"}]})
        }
        Kind::Text => json!({"type": "string"}),
        Kind::Amount => json!({"type": ["string", "integer"]}),
        Kind::Count => json!({"type": "integer", "minimum": 1}),
        // `YES` and `off` are text in YAML 1.2, and booleans in 1.1.
        Kind::Boolean | Kind::TextOrOff => json!({"type": ["boolean", "string"]}),
        Kind::OneOf(words) => json!({"anyOf": [{"enum": words}, {"const": false}]}),
        Kind::List => json!({"type": ["array", "string", "null"], "items": {"type": "string"}}),
        Kind::Named => {
            json!({"type": "object", "additionalProperties": section(&format!("{}.*", key.path))})
        }
        Kind::SlurmKeys if key.section().is_empty() => object(slurm(Scope::Cluster)),
        Kind::SlurmKeys => object(slurm(Scope::Node)),
        Kind::Settings => object(agent_settings()),
    };
    property["description"] = key.about.into();
    if let Absent::Default(text) = key.absent {
        property["default"] = serde_json::from_str(text).unwrap_or_else(|_| text.into());
    }
    property
}

fn flag_value(flag: &str) -> Value {
    let mut types = vec!["string", "integer", "boolean", "object"];
    types.extend(flags::adds_up(flag).then_some("array"));
    json!({"type": types, "description": format!("As --{flag} of `gcloud compute instances create`")})
}

fn slurm(scope: Scope) -> Map<String, Value> {
    slurm_keys::allowed(scope)
        .map(|key| (key.name.into(), json!({"$ref": "#/definitions/slurm-value"})))
        .collect()
}

fn agent_settings() -> Map<String, Value> {
    let allowed =
        agent::all().filter(|key| settings::RESERVED.iter().all(|(name, _)| *name != key.name));
    let types = |key| match settings::is_boolean(key) {
        true => json!(["boolean", "string"]),
        false => json!(["string", "integer", "boolean", "array", "object"]),
    };
    allowed.map(|key| (key.name.into(), json!({"type": types(key)}))).collect()
}
