//! Requests and replies as plain data, so that a fault can log, hold or damage them.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::SystemTime;

use axum::body::Bytes;
use axum::http::request::Parts;
use base64::prelude::{BASE64_URL_SAFE, Engine};
use percent_encoding::percent_decode_str;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub struct Request {
    pub method: String,
    /// The path and query as sent.
    pub target: String,
    /// Decoded one by one, so `%2F` stays inside its segment. A trailing slash leaves an empty one.
    segments: Vec<String>,
    query: BTreeMap<String, String>,
    pub headers: BTreeMap<String, String>,
    pub body: Bytes,
}

impl Request {
    pub fn new(parts: &Parts, body: Bytes) -> Self {
        let decode = |segment| percent_decode_str(segment).decode_utf8_lossy().into_owned();
        let query = parts.uri.query().unwrap_or_default();
        Self {
            method: parts.method.to_string(),
            target: parts.uri.path_and_query().map(ToString::to_string).unwrap_or_default(),
            segments: parts.uri.path().split('/').skip(1).map(decode).collect(),
            query: form_urlencoded::parse(query.as_bytes()).into_owned().collect(),
            headers: (parts.headers.iter())
                .map(|(name, value)| (name.to_string(), text(value.as_bytes())))
                .collect(),
            body,
        }
    }

    pub fn path(&self) -> Vec<&str> {
        self.segments.iter().map(String::as_str).collect()
    }

    pub fn param(&self, name: &str) -> Option<&str> {
        self.query.get(name).map(String::as_str)
    }

    /// Google's own samples spell it `True`.
    pub fn flag(&self, name: &str) -> bool {
        self.param(name).is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(String::as_str)
    }

    /// The body, which must be a JSON object.
    pub fn object(&self) -> Result<Value, Reply> {
        self.json().map(Value::Object)
    }

    pub fn json<T: DeserializeOwned>(&self) -> Result<T, Reply> {
        serde_json::from_slice(&self.body)
            .map_err(|error| Reply::error(400, format!("Invalid JSON payload received. {error}")))
    }
}

#[derive(Clone)]
pub struct Reply {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: Vec<u8>,
}

/// Both sides are sent; the split lets a handler leave early with `?`.
pub type Answer = Result<Reply, Reply>;

impl Reply {
    pub fn new(status: u16, content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        Self { status, headers: vec![("content-type", content_type.into())], body: body.into() }
    }

    pub fn json(value: &Value) -> Self {
        Self::new(200, "application/json; charset=UTF-8", value.to_string())
    }

    /// The metadata server's kind of error.
    pub fn page(status: u16, message: &str) -> Self {
        let page = format!(
            "<!DOCTYPE html>\n<html lang=en>\n<title>Error {status}</title>\n<p>{message}\n"
        );
        Self::new(status, "text/html; charset=UTF-8", page)
    }

    /// The APIs' kind of error.
    pub fn error(code: u16, message: impl AsRef<str>) -> Self {
        let status = match code {
            400 => "INVALID_ARGUMENT",
            401 => "UNAUTHENTICATED",
            403 => "PERMISSION_DENIED",
            404 => "NOT_FOUND",
            409 => "ALREADY_EXISTS",
            429 => "RESOURCE_EXHAUSTED",
            503 => "UNAVAILABLE",
            _ => "INTERNAL",
        };
        Self::error_named(code, status, message.as_ref())
    }

    /// The answer to a write whose etag is stale.
    pub fn aborted(message: &str) -> Self {
        Self::error_named(409, "ABORTED", message)
    }

    pub fn failed_precondition(message: &str) -> Self {
        Self::error_named(400, "FAILED_PRECONDITION", message)
    }

    fn error_named(code: u16, status: &str, message: &str) -> Self {
        let envelope = json!({"error": {"code": code, "message": message, "status": status}});
        Self { status: code, ..Self::json(&envelope) }
    }

    pub fn with(mut self, name: &'static str, value: impl Into<String>) -> Self {
        self.headers.push((name, value.into()));
        self
    }
}

/// A short tag that changes with the value, for etags and fingerprints.
pub fn fingerprint(value: &impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    BASE64_URL_SAFE.encode(hasher.finish().to_be_bytes())
}

/// The elements of an array, and none of anything else.
pub fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// A string's text, and an empty one for anything else.
pub fn str_of(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Google's JSON takes a 64-bit number as a string or as a number.
pub fn number(value: &Value) -> Option<u64> {
    value.as_u64().or_else(|| value.as_str()?.parse().ok())
}

/// Lays the fields of one object over another.
pub fn merge(object: &mut Value, fields: Value) {
    if let (Value::Object(object), Value::Object(fields)) = (object, fields) {
        object.extend(fields);
    }
}

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

pub fn timestamp(time: SystemTime) -> String {
    humantime::format_rfc3339_nanos(time).to_string()
}
