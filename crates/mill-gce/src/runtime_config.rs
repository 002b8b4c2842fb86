//! Variables of one Runtime Configurator config.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use mill_core::cluster::vm::Attributes;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use crate::Api;
use crate::Deadline;
use crate::Error;
use crate::Explain;
use crate::api::{Call, Method, escaped};

const SERVICE: &str = "runtimeconfig";
const MAX_PAGES: usize = 1000;

#[derive(Clone)]
pub struct RuntimeConfig<'a> {
    api: &'a Api,
    /// `projects/P/configs/C/variables`
    variables: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page {
    #[serde(default)]
    variables: Vec<Variable>,
    next_page_token: Option<String>,
}

#[derive(Deserialize)]
struct Variable {
    name: String,
    text: Option<String>,
    /// Base64, which is what gcloud writes unless told otherwise.
    value: Option<String>,
}

impl Variable {
    fn contents(&self) -> Result<String, Error> {
        let Some(value) = &self.value else { return Ok(self.text.clone().unwrap_or_default()) };
        let bytes = BASE64_STANDARD
            .decode(value)
            .map_err(|_| Error::Impossible(format!("the value of {} is not base64", self.name)))?;
        Ok(mill_core::text::decode(&bytes).into_owned())
    }
}

impl<'a> RuntimeConfig<'a> {
    pub fn new(api: &'a Api, project: &str, config: &str) -> Self {
        Self { api, variables: format!("projects/{project}/configs/{config}/variables") }
    }

    /// The variables below `folder`, named without it.
    pub async fn list(&self, folder: &str, deadline: Deadline) -> Result<Attributes, Error> {
        let filter = escaped(&format!("{}/{folder}", self.variables));
        let first = format!("v1beta1/{}?returnValues=true&filter={filter}", self.variables);
        let (mut path, mut found) = (first.clone(), Attributes::new());
        for _ in 0..MAX_PAGES {
            let page: Page = self.api.json(&Call::get(SERVICE, &path), deadline).await?;
            for variable in &page.variables {
                // By position, since the reply may name the project by its number.
                let below = variable.name.splitn(6, '/').nth(5);
                if let Some(key) =
                    below.and_then(|path| path.strip_prefix(folder)?.strip_prefix('/'))
                {
                    found.insert(key.into(), variable.contents()?);
                }
            }
            match page.next_page_token.filter(|token| !token.is_empty()) {
                Some(_) if deadline.remaining().is_zero() => break,
                Some(token) => path = format!("{first}&pageToken={}", escaped(&token)),
                None => return Ok(found),
            }
        }
        Err(Error::Impossible("its list of variables did not end in time".into()))
    }

    /// Creates or replaces a variable. Google has no call that does both.
    pub async fn set(&self, name: &str, text: &str, deadline: Deadline) -> Result<(), Error> {
        let body = json!({"name": format!("{}/{name}", self.variables), "text": text});
        match self.call(Method::POST, "", Some(&body), deadline).await {
            Err(error) if error.status() == Some(409) => {
                self.call(Method::PUT, &format!("/{name}"), Some(&body), deadline).await
            }
            outcome => outcome,
        }
    }

    /// Deletes a variable if it exists. It looks first, since writes have a fifth of the quota.
    pub async fn remove(&self, name: &str, deadline: Deadline) -> Result<(), Error> {
        let suffix = format!("/{name}");
        if self.call(Method::GET, &suffix, None, deadline).await.if_found()?.is_some() {
            self.call(Method::DELETE, &suffix, None, deadline).await.if_found()?;
        }
        Ok(())
    }

    async fn call(
        &self,
        method: Method,
        suffix: &str,
        body: Option<&Value>,
        deadline: Deadline,
    ) -> Result<(), Error> {
        let path = &format!("v1beta1/{}{suffix}", self.variables);
        let call = Call { method, body, ..Call::get(SERVICE, path) };
        self.api.json::<IgnoredAny>(&call, deadline).await.map(drop)
    }
}
