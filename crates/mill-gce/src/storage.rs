//! Cloud Storage downloads, with their checksums verified.

use std::time::Duration;

use anyhow::{Result, bail};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use mill_core::failure::Failure;
use serde::Deserialize;

use crate::Api;
use crate::Deadline;
use crate::Error;
use crate::api::{Call, escaped};
use crate::retry::retry;

/// Damage on the way does not repeat; damage at rest does.
const DOWNLOADS: u32 = 3;
const ADVICE: &str = "check its name, and that the VM's service account may read it \
                      (roles/storage.objectViewer)";

#[derive(Deserialize)]
struct Description {
    generation: String,
    size: String,
    crc32c: String,
}

pub async fn download(
    api: &Api,
    bucket: &str,
    object: &str,
    max_bytes: u64,
    deadline: Deadline,
) -> Result<Vec<u8>> {
    let url = format!("gs://{bucket}/{object}");
    let explain = |error: Error| error.explain_named(&format!("read {url}"), ADVICE);
    let path = format!("storage/v1/b/{}/o/{}", escaped(bucket), escaped(object));
    for download in 1..=DOWNLOADS {
        let description: Description =
            api.json(&Call::get("storage", &path), deadline).await.map_err(explain)?;
        let size: u64 = description.size.parse().unwrap_or(u64::MAX);
        if size > max_bytes {
            let limit = max_bytes >> 20;
            bail!(Failure::BadConfig(format!("{url} has {size} bytes; the limit is {limit} MiB")));
        }
        let media = format!("{path}?alt=media&generation={}", escaped(&description.generation));
        match fetch(api, &media, size, deadline).await {
            Ok(body) if checksum(&body) == description.crc32c => return Ok(body),
            Ok(_) => {}
            // It was replaced between the two requests.
            Err(error) if error.status() == Some(404) && download < DOWNLOADS => {}
            Err(error) => return Err(explain(error)),
        }
    }
    bail!(Failure::BadConfig(format!("{url} does not match its CRC-32C checksum; upload it again")))
}

async fn fetch(api: &Api, path: &str, size: u64, deadline: Deadline) -> Result<Vec<u8>, Error> {
    // Allow a second for each MiB of a large object.
    let deadline = match size >> 20 {
        0 => deadline,
        mib => deadline.each_try(Duration::from_secs(5 + mib)),
    };
    let call = &Call { object_bytes: Some(size), ..Call::get("storage", path) };
    let attempt = |limit| async move {
        match api.send(call, limit).await?.body {
            body if body.len() as u64 == size => Ok(body),
            body => Err(Error::Transient(format!("the reply has {} bytes of {size}", body.len()))),
        }
    };
    retry(deadline, attempt).await
}

fn checksum(bytes: &[u8]) -> String {
    BASE64_STANDARD.encode(crc32c::crc32c(bytes).to_be_bytes())
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_checksum_is_written_as_google_writes_it() {
        assert_eq!(super::checksum(b"123456789"), "4waSgw==");
    }
}
