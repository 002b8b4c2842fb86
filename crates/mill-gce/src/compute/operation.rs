//! Creating VMs in bulk, and finding out how that went.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{Compute, SERVICE, request_id};
use crate::Deadline;
use crate::Error;
use crate::api::{Call, Method, escaped};
use crate::retry::retry;

/// Google holds a `wait` for up to two minutes.
const WAIT_LIMIT: Duration = Duration::from_secs(130);
/// Google checks quota and capacity before it answers.
const INSERT_LIMIT: Duration = Duration::from_secs(20);

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Operation {
    name: String,
    status: String,
    operation_group_id: Option<String>,
    #[serde(default)]
    error: Errors,
    #[serde(default)]
    instances_bulk_insert_operation_metadata: Progress,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Errors {
    errors: Vec<Cause>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Progress {
    per_location_status: BTreeMap<String, Counts>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Counts {
    created_vm_count: usize,
}

/// Why a VM was not made, in Google's words.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Cause {
    code: String,
    message: String,
}

impl Cause {
    pub fn is_name_in_use(&self) -> bool {
        ["alreadyExists", "RESOURCE_ALREADY_EXISTS"].contains(&self.code.as_str())
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Plain words first, since `sinfo -R` shows only 20 characters unless asked for more.
        let gist = match self.code.as_str() {
            "insufficientCapacity" => "out of stock: ",
            code if code.contains("RESOURCE_POOL_EXHAUSTED") => "out of stock: ",
            "quotaExceeded" | "QUOTA_EXCEEDED" => "over quota: ",
            _ => "",
        };
        write!(f, "{gist}{}: {}", self.code, self.message)
    }
}

impl Operation {
    fn cause(&self) -> Option<Cause> {
        // That code only sums up the others.
        self.error
            .errors
            .iter()
            .min_by_key(|cause| cause.code == "VM_MIN_COUNT_NOT_REACHED")
            .cloned()
    }
}

impl Compute<'_> {
    /// The most that Google takes in one request.
    pub const MAX_BULK: usize = 5000;

    /// Creates as many of the VMs as Google will, and waits for that until `end`. Gives a cause
    /// unless they all surely exist. `deadline` is for the request to be taken.
    pub async fn create(
        &self,
        names: &[String],
        properties: &Value,
        deadline: Deadline,
        end: Deadline,
    ) -> Result<Option<Cause>, Error> {
        let operation = match self.bulk_insert(names, properties, deadline).await? {
            Ok(operation) => self.wait(operation, end).await?,
            Err(refusal) => return Ok(Some(refusal)),
        };
        let locations =
            operation.instances_bulk_insert_operation_metadata.per_location_status.values();
        let created =
            locations.fold(0_usize, |sum, counts| sum.saturating_add(counts.created_vm_count));
        Ok(match operation.cause() {
            None if created >= names.len() => None,
            Some(cause) if cause.code != "VM_MIN_COUNT_NOT_REACHED" => Some(cause),
            summary => self.first_failure(&operation).await.or(summary).or_else(|| {
                let message =
                    format!("Google made {created} of {} VMs, and gave no reason", names.len());
                Some(Cause { code: "PARTIAL_SUCCESS".into(), message })
            }),
        })
    }

    async fn bulk_insert(
        &self,
        names: &[String],
        properties: &Value,
        deadline: Deadline,
    ) -> Result<Result<Operation, Cause>, Error> {
        let body = &json!({
            "count": names.len().to_string(),
            "minCount": "1",
            "perInstanceProperties": names.iter().map(|name| (name.clone(), json!({}))).collect::<Map<_, _>>(),
            "instanceProperties": properties,
        });
        let path = &format!("{}/instances/bulkInsert?requestId={}", self.base, request_id());
        let call = &Call { method: Method::POST, body: Some(body), ..Call::get(SERVICE, path) };
        let attempt = |limit| async move {
            match self.api.send(call, limit).await {
                // A stock-out comes as 503, but is an answer.
                Err(Error::Status { code, reason: Some(reason), message })
                    if (code < 500 && code != 408) || reason == "insufficientCapacity" =>
                {
                    let words =
                        message.strip_prefix("HTTP ").and_then(|rest| rest.split_once(": "));
                    let message = words.map_or(message.as_str(), |(_, words)| words).into();
                    Ok(Err(Cause { code: reason, message }))
                }
                outcome => outcome?.json().map(Ok),
            }
        };
        retry(deadline.each_try(INSERT_LIMIT), attempt).await
    }

    async fn wait(&self, mut operation: Operation, end: Deadline) -> Result<Operation, Error> {
        let path = &format!("{}/operations/{}/wait", self.base, escaped(&operation.name));
        let call = &Call { method: Method::POST, ..Call::get(SERVICE, path) };
        while operation.status != "DONE" {
            if end.remaining().is_zero() {
                return Err(Error::Impossible(format!(
                    "{} did not finish in time",
                    operation.name
                )));
            }
            // A busy server may answer at once.
            let pause = tokio::time::sleep(Duration::from_secs(1));
            operation = self.api.json(call, end.each_try(WAIT_LIMIT)).await?;
            if operation.status != "DONE" {
                pause.await;
            }
        }
        Ok(operation)
    }

    /// After a partial success, only the operations of the single VMs say what went wrong.
    async fn first_failure(&self, bulk: &Operation) -> Option<Cause> {
        let filter = format!("operationGroupId = \"{}\"", bulk.operation_group_id.as_ref()?);
        let deadline = Deadline::after(Duration::from_secs(5));
        let parts: Vec<Operation> =
            self.list("operations", &filter, "name,status,error", deadline).await.ok()?;
        parts.iter().filter(|part| part.name != bulk.name).find_map(Operation::cause)
    }
}
