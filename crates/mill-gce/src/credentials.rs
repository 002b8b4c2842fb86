//! Where the token for Google's APIs comes from.

use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use reqwest::Method;
use serde::Deserialize;

use crate::{Error, Metadata};

/// Renewing a token this long before it expires spares a 401.
const MARGIN: Duration = Duration::from_secs(60);

pub enum Credentials {
    /// The service account of the VM that this runs on.
    Metadata(Metadata),
    /// Asked for the first token, and again whenever one has expired or been refused.
    Supplied(Box<dyn Fn() -> BoxFuture<'static, Result<Token, Error>> + Send + Sync>),
}

/// An OAuth access token. It has no `Debug`, so that it reaches no log.
#[derive(Clone)]
pub struct Token {
    pub(crate) secret: String,
    renew_at: Instant,
}

impl Token {
    pub fn new(secret: String, life_seconds: u32) -> Self {
        let life = Duration::from_secs(life_seconds.into());
        Self { secret, renew_at: Instant::now() + life.saturating_sub(MARGIN) }
    }

    pub(crate) fn is_fresh(&self) -> bool {
        Instant::now() < self.renew_at
    }
}

impl Credentials {
    /// One try.
    pub(crate) async fn token(&self, limit: Duration) -> Result<Token, Error> {
        match self {
            Self::Metadata(metadata) => service_account_token(metadata, limit).await,
            Self::Supplied(supply) => supply().await,
        }
    }
}

async fn service_account_token(metadata: &Metadata, limit: Duration) -> Result<Token, Error> {
    #[derive(Deserialize)]
    struct Grant {
        access_token: String,
        expires_in: u32,
    }

    let path = "instance/service-accounts/default/token";
    match metadata.send(Method::GET, path, None, limit).await {
        Ok(reply) => {
            reply.json().map(|grant: Grant| Token::new(grant.access_token, grant.expires_in))
        }
        Err(error) if error.is_transient() => Err(error),
        // Not the server's own status: callers would take its 404 for their resource's.
        Err(error) => {
            let message = format!("this VM has no usable service account ({error})");
            Err(Error::Status { code: 403, reason: None, message })
        }
    }
}
