//! The operator's credentials: a token in the environment, else Application Default Credentials.

use std::env;
use std::path::PathBuf;

use anyhow::{Result, bail};
use google_cloud_auth::credentials::Builder;
use mill_core::failure::Failure;
use mill_gce::{Credentials, Error, Token};

const TOKEN_VARIABLE: &str = "CLOUDSDK_AUTH_ACCESS_TOKEN";
const ADVICE: &str = "run `gcloud auth application-default login`";
/// The library has its own cache, and gives no token that has less time left than this.
const TOKEN_LIFE_S: u32 = 120;

pub fn find() -> Result<Credentials> {
    let token = env::var(TOKEN_VARIABLE).unwrap_or_default().trim().to_owned();
    if !token.is_empty() {
        return Ok(Credentials::Supplied(Box::new(move || {
            let token = Token::new(token.clone(), TOKEN_LIFE_S);
            Box::pin(async { Ok(token) })
        })));
    }
    // The library would turn to the metadata server, which off GCE is a long wait for nothing.
    if !has_default_credentials() {
        bail!(Failure::BadConfig(format!(
            "there are no credentials for Google Cloud; {ADVICE}, or set {TOKEN_VARIABLE}"
        )));
    }
    mill_gce::install_crypto();
    let source = Builder::default().build_access_token_credentials().map_err(|error| {
        Failure::BadConfig(format!("cannot load the default credentials: {error}; {ADVICE}"))
    })?;
    Ok(Credentials::Supplied(Box::new(move || {
        let source = source.clone();
        Box::pin(async move {
            match source.access_token().await {
                Ok(access) => Ok(Token::new(access.token, TOKEN_LIFE_S)),
                Err(error) if error.is_transient() => Err(Error::Transient(error.to_string())),
                Err(error) => Err(Error::Impossible(format!("{error}; {ADVICE}"))),
            }
        })
    })))
}

fn has_default_credentials() -> bool {
    let is_set = |name| env::var_os(name).is_some_and(|value| !value.is_empty());
    let gcloud_file = env::var_os("HOME").map(|home| {
        PathBuf::from(home).join(".config/gcloud/application_default_credentials.json")
    });
    is_set("GOOGLE_APPLICATION_CREDENTIALS")
        || gcloud_file.is_some_and(|file| file.exists())
        || is_set("GCE_METADATA_HOST")
        || mill_gce::is_on_gce()
}
