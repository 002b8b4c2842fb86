//! Creating VMs in bulk, and finding out how that went.

use std::time::Duration;

use serde_json::{Map, Value, json};

use super::{Cause, Compute, Operation, SERVICE, request_id};
use crate::api::{Call, Method};
use crate::retry::retry;
use crate::{Deadline, Error};

/// Google checks quota and capacity before it answers.
const INSERT_LIMIT: Duration = Duration::from_secs(45);
/// Nodes that were not made go back to Slurm only once the search for the cause is over.
const CAUSE_TIMEOUT: Duration = Duration::from_secs(70);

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
        let (created, wanted) = (operation.created_vms(), names.len());
        Ok(match operation.cause() {
            None if created >= wanted => None,
            Some(cause) if !cause.is_summary() => Some(cause),
            summary => self.first_failure(&operation, end).await.or(summary).or_else(|| {
                let message = format!("Google made {created} of {wanted} VMs, and gave no reason");
                Some(Cause { code: "PARTIAL_SUCCESS".into(), message })
            }),
        })
    }

    /// Every try has the same `requestId`, so one that follows a stall finds the first's operation.
    async fn bulk_insert(
        &self,
        names: &[String],
        properties: &Value,
        deadline: Deadline,
    ) -> Result<Result<Operation, Cause>, Error> {
        let named: Map<_, _> = names.iter().map(|name| (name.clone(), json!({}))).collect();
        let body = &json!({
            "count": names.len().to_string(),
            "minCount": "1",
            "perInstanceProperties": named,
            "instanceProperties": properties,
        });
        let path = &self.path(&format!("instances/bulkInsert?requestId={}", request_id()));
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

    /// After a partial success, only the operations of the single VMs say what went wrong. The
    /// group is matched here: Google has no index for it, and would scan the zone's whole history.
    async fn first_failure(&self, bulk: &Operation, end: Deadline) -> Option<Cause> {
        let (user, from, to) =
            (bulk.user.as_ref()?, bulk.start_time.as_ref()?, bulk.end_time.as_ref()?);
        let filter = format!(
            "(user eq \"{user}\") AND (operationType eq \"insert\") AND \
             (creationTimestamp > \"{from}\") AND (creationTimestamp < \"{to}\")"
        );
        let deadline = Deadline::within(CAUSE_TIMEOUT.min(end.remaining()));
        let deadline = deadline.step(Duration::from_secs(5));
        let fields = "name,status,operationGroupId,error";
        let parts: Vec<Operation> =
            self.list("operations", &filter, fields, deadline).await.ok()?;
        let is_part = |part: &&Operation| part.operation_group_id == bulk.operation_group_id;
        parts
            .iter()
            .filter(is_part)
            .filter(|part| part.name != bulk.name)
            .find_map(Operation::cause)
    }
}
