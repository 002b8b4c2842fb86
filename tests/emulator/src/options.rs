//! Google's limits, and a choice of behaviour wherever the real one is unconfirmed.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Options {
    /// The "minute" in which a VM may make 10 guest-attribute queries, 3 in each sixtieth of it.
    /// 0 turns the limit off.
    pub guest_window_ms: u64,
    /// 429 or 503.
    pub guest_throttle_status: u16,
    /// The organisation policy that overrides `enable-guest-attributes`.
    pub guest_attributes_forbidden: bool,
    /// Whether written guest attributes show in a recursive read, and so wake its long polls.
    pub guest_attributes_in_tree: bool,
    /// Whether a guest-attribute PUT answers with the value or with nothing.
    pub guest_put_echoes: bool,
    /// Whether a long poll on a missing key waits for it, or is 404 at once.
    pub wait_on_missing_key: bool,
    /// Whether a VM with no public address has an access config with an empty one, or none.
    pub empty_access_config: bool,
    pub token_lifetime_s: u64,
    /// The "minute" of the quotas below. 0 turns them off.
    pub quota_window_ms: u64,
    pub runtime_config_writes: usize,
    pub runtime_config_reads: usize,
    pub runtime_config_watches: usize,
    pub runtime_config_bytes: usize,
    /// False is a project where the API is not enabled.
    pub runtime_config_enabled: bool,
    /// The most entries in one page of any list.
    pub page_size: usize,
    /// Whether an empty list is `{}`, or has an empty array.
    pub omit_empty_lists: bool,
    /// 9 or 10: Google's guide and its discovery document disagree.
    pub waiter_failure_code: u8,
    /// 404, or 403 to hide whether the secret exists.
    pub missing_secret_status: u16,
    /// Whether a secret's name is echoed with the project's number, or with its id.
    pub secret_name_has_number: bool,
    /// Whether a media download has the `x-goog-hash` and `x-goog-generation` headers.
    pub storage_media_headers: bool,
    pub compute_reads: usize,
    pub compute_writes: usize,
    /// How many VMs the zone has room for, by machine type. Other types never run out.
    pub stock: BTreeMap<String, usize>,
    /// How many VMs the project may have.
    pub instance_quota: Option<usize>,
    /// Whether a hopeless `bulkInsert`, or one with a name in use, is refused at once. Otherwise
    /// its operation makes what it can, and reports on the rest.
    pub bulk_refuses_up_front: bool,
    pub create_ms: u64,
    /// How long a deleted VM stays `STOPPING`. With none, until the test removes it.
    pub delete_ms: Option<u64>,
    /// How long `operations/*/wait` may block. Google may answer early.
    pub operation_wait_ms: u64,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            guest_window_ms: 60_000,
            guest_throttle_status: 429,
            guest_attributes_forbidden: false,
            guest_attributes_in_tree: false,
            guest_put_echoes: false,
            wait_on_missing_key: false,
            empty_access_config: false,
            token_lifetime_s: 3599,
            quota_window_ms: 60_000,
            runtime_config_writes: 1200,
            runtime_config_reads: 6000,
            runtime_config_watches: 600,
            runtime_config_bytes: 4_000_000,
            runtime_config_enabled: true,
            page_size: 500,
            omit_empty_lists: true,
            waiter_failure_code: 9,
            missing_secret_status: 404,
            secret_name_has_number: true,
            storage_media_headers: true,
            compute_reads: 1500,
            compute_writes: 1500,
            stock: BTreeMap::new(),
            instance_quota: None,
            bulk_refuses_up_front: false,
            create_ms: 0,
            delete_ms: Some(0),
            operation_wait_ms: 120_000,
        }
    }
}
