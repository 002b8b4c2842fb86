//! Secret Manager.

use anyhow::{Result, bail};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Deserialize;

use crate::Api;
use crate::Deadline;
use crate::api::Call;

/// Damage on the way does not repeat; damage at rest does.
const READS: u32 = 3;
const ADVICE: &str = "check its name, that the VM has the cloud-platform scope, and that its \
                      service account has roles/secretmanager.secretAccessor";

/// It has no `Debug` or `Display`, so that it can't reach a log by accident.
pub struct Secret(pub Vec<u8>);

#[derive(Deserialize)]
struct Access {
    payload: Payload,
}

#[derive(Deserialize)]
struct Payload {
    #[serde(default)]
    data: String,
    #[serde(rename = "dataCrc32c")]
    crc32c: String,
}

/// `name` is as `settings::parse::secret` gives it; `project` completes a short one.
pub async fn access(api: &Api, project: &str, name: &str, deadline: Deadline) -> Result<Secret> {
    let (service, name) = locate(project, name);
    let path = format!("v1/{name}:access");
    for _ in 0..READS {
        let Access { payload } = api
            .json(&Call::get(&service, &path), deadline)
            .await
            .map_err(|error| error.explain_named(&format!("read the secret {name}"), ADVICE))?;
        if let Ok(data) = BASE64_STANDARD.decode(&payload.data)
            && crc32c::crc32c(&data).to_string() == payload.crc32c
        {
            return Ok(Secret(data));
        }
    }
    bail!("the secret {name} does not match its CRC-32C checksum; add it again as a new version")
}

fn locate(project: &str, name: &str) -> (String, String) {
    match *name.split('/').collect::<Vec<_>>() {
        ["projects", _, "locations", region, ..] => {
            (format!("secretmanager.{region}.rep"), name.into())
        }
        ["projects", ..] => ("secretmanager".into(), name.into()),
        _ => ("secretmanager".into(), format!("projects/{project}/{name}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_regional_secret_has_its_own_host() {
        let name = "projects/p/locations/us-east1/secrets/k/versions/1";
        assert_eq!(locate("q", name), ("secretmanager.us-east1.rep".into(), name.into()));
        assert_eq!(locate("q", "secrets/k/versions/1").1, "projects/q/secrets/k/versions/1");
    }
}
