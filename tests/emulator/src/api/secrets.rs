//! Secret Manager: reading a version.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use crate::cloud::{Cloud, PROJECT, PROJECT_NUMBER};
use crate::http::{Answer, Reply, Request};

#[derive(Clone, Debug, Default)]
pub struct Secret {
    pub data: Vec<u8>,
    pub wrong_checksum: bool,
    pub disabled: bool,
}

impl Secret {
    pub fn new(data: impl Into<Vec<u8>>) -> Self {
        Self { data: data.into(), ..Self::default() }
    }

    pub fn with_wrong_checksum(self) -> Self {
        Self { wrong_checksum: true, ..self }
    }
}

pub fn access(cloud: &Cloud, request: &Request, name: &str, version: &str) -> Answer {
    let version = version.strip_suffix(":access").filter(|_| request.method == "GET");
    let version = version.ok_or_else(super::no_such_call)?;
    let project =
        if cloud.options.secret_name_has_number { &PROJECT_NUMBER.to_string() } else { PROJECT };
    let path = format!("projects/{project}/secrets/{name}");
    let missing = || match cloud.options.missing_secret_status {
        403 => Reply::error(
            403,
            format!(
                "Permission 'secretmanager.versions.access' denied for resource '{path}/versions/{version}' (or it may not exist)."
            ),
        ),
        status => {
            Reply::error(status, format!("Secret [{path}] not found or has no version {version}."))
        }
    };
    let versions = cloud.secrets.get(name).ok_or_else(missing)?;
    let number = match version {
        "latest" => versions.len(),
        number => number.parse().map_err(|_| missing())?,
    };
    let secret = number.checked_sub(1).and_then(|index| versions.get(index)).ok_or_else(missing)?;
    let name = format!("{path}/versions/{number}");
    if secret.disabled {
        return Err(Reply::failed_precondition(&format!(
            "Secret Version [{name}] is in DISABLED state."
        )));
    }
    let checksum = crc32c::crc32c(&secret.data) ^ u32::from(secret.wrong_checksum);
    let payload =
        json!({"data": BASE64_STANDARD.encode(&secret.data), "dataCrc32c": checksum.to_string()});
    Ok(Reply::json(&json!({"name": name, "payload": payload})))
}
