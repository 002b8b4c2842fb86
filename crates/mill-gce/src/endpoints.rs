//! Where the agent connects. Metadata has no say in this.

use std::io::ErrorKind;
use std::path::Path;
use std::{env, fs};

use anyhow::{Context, Result};
use mill_core::failure::Failure;
use mill_core::text::input;
use reqwest::Url;

pub const DEFAULTS_FILE: &str = "/etc/default/mill-agent";
const METADATA_VARIABLE: &str = "GCE_METADATA_HOST";
const API_VARIABLE: &str = "MILL_API_ENDPOINT";
/// By address, so that a boot doesn't depend on DNS.
const GCE_METADATA_ADDRESS: &str = "169.254.169.254";

#[derive(Debug, PartialEq, Eq)]
pub struct Endpoints {
    pub metadata: Url,
    pub api: ApiEndpoint,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ApiEndpoint {
    Google,
    /// A base URL with no slash at its end.
    Custom(String),
    Unavailable,
}

impl Endpoints {
    pub fn discover(defaults_files: &[&Path]) -> Result<Self> {
        let from_env = |name| env::var(name).ok().filter(|value| !value.trim().is_empty());
        let (mut metadata, mut api) = (from_env(METADATA_VARIABLE), from_env(API_VARIABLE));
        if metadata.is_none() || api.is_none() {
            let defaults = read_first(defaults_files)?;
            metadata = metadata.or_else(|| assignment(&defaults, METADATA_VARIABLE));
            api = api.or_else(|| assignment(&defaults, API_VARIABLE));
        }
        let on_gce = (metadata.is_none() || api.is_none())
            && fs::read_to_string("/sys/class/dmi/id/product_name").is_ok_and(|name| is_gce(&name));
        Ok(Self::choose(metadata.as_deref(), api.as_deref(), on_gce)?)
    }

    fn choose(metadata: Option<&str>, api: Option<&str>, on_gce: bool) -> Result<Self, Failure> {
        let host = metadata.map(str::trim).or(on_gce.then_some(GCE_METADATA_ADDRESS));
        let host = host.ok_or_else(|| {
            Failure::Unreachable(format!(
                "this machine is not on Google Compute Engine (GCE), so it has no metadata server. \
                 Run `mill-agent demo` to try the agent here, or set {METADATA_VARIABLE} to an \
                 emulator's host:port"
            ))
        })?;
        let metadata = base_url(&format!("http://{host}")).filter(|url| url.path() == "/");
        let metadata = metadata.ok_or_else(|| {
            Failure::BadConfig(format!("{METADATA_VARIABLE} is `{host}`; use host or host:port"))
        })?;
        let api = match api {
            Some(text) => {
                let url = base_url(text).ok_or_else(|| {
                    Failure::BadConfig(format!(
                        "{API_VARIABLE} is `{text}`; use a URL such as http://127.0.0.1:8080"
                    ))
                })?;
                ApiEndpoint::Custom(url.as_str().trim_end_matches('/').into())
            }
            None if on_gce => ApiEndpoint::Google,
            None => ApiEndpoint::Unavailable,
        };
        Ok(Self { metadata, api })
    }
}

fn is_gce(product_name: &str) -> bool {
    matches!(product_name.trim(), "Google Compute Engine" | "Google")
}

fn base_url(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| {
        matches!(url.scheme(), "http" | "https")
            && url.username().is_empty()
            && url.query().is_none()
            && url.fragment().is_none()
    })
}

fn read_first(files: &[&Path]) -> Result<String> {
    const MAX_DEFAULTS_BYTES: u64 = 1 << 20;
    for file in files {
        match input::read_text(file, MAX_DEFAULTS_BYTES) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            other => return other.with_context(|| format!("cannot read {}", file.display())),
        }
    }
    Ok(String::new())
}

/// The last `NAME=value` for `name`, as a shell would read a simple one.
fn assignment(text: &str, name: &str) -> Option<String> {
    let value = text.lines().rev().find_map(|line| {
        let (key, value) = line.split_once('=')?;
        (key.trim().trim_start_matches("export ").trim() == name).then_some(value)
    })?;
    let value = value.split(" #").next()?.trim().trim_matches(['"', '\'']);
    (!value.is_empty()).then(|| value.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn google_is_the_default_only_on_gce() {
        let on_gce = Endpoints::choose(None, None, true).unwrap();
        assert_eq!(on_gce.metadata.as_str(), "http://169.254.169.254/");
        assert_eq!(on_gce.api, ApiEndpoint::Google);

        let error = Endpoints::choose(None, Some("http://127.0.0.1:1"), false).unwrap_err();
        assert!(matches!(&error, Failure::Unreachable(text) if text.contains("mill-agent demo")));
        let emulated = Endpoints::choose(Some("127.0.0.1:1"), None, false).unwrap();
        assert_eq!(emulated.api, ApiEndpoint::Unavailable);
    }

    #[test]
    fn other_google_hardware_is_not_gce() {
        assert!(is_gce("Google Compute Engine\n"));
        assert!(!is_gce("Google Pixelbook\n"));
    }

    #[test]
    fn malformed_endpoints_are_refused() {
        for host in ["http://127.0.0.1:1", "a/b", "a:port", "user@a"] {
            assert!(Endpoints::choose(Some(host), None, false).is_err(), "{host}");
        }
        assert!(Endpoints::choose(Some("a"), Some("localhost:80"), false).is_err());
    }

    #[test]
    fn the_defaults_file_reads_as_in_a_shell() {
        let text = "A=old\r\n#A=commented\nexport A=\"new:1\" # why\nB=\n";
        assert_eq!(assignment(text, "A").as_deref(), Some("new:1"));
        assert_eq!(assignment(text, "B"), None);
    }
}
