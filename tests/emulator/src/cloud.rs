//! Everything that the emulator remembers.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::net::Ipv4Addr;
use std::time::Instant;

use serde::Serialize;
use serde_json::Value;
use tokio::sync::watch;

use crate::api::auth::Token;
use crate::api::compute::Compute;
use crate::api::runtime_config::RuntimeConfig;
use crate::api::secrets::StoredSecret;
use crate::api::services::Services;
use crate::api::storage::Object;
use crate::faults::Faults;
use crate::iam::Iam;
use crate::latency::Draws;
use crate::limit::Limit;
use crate::machines::{Machine, Machines};
use crate::options::Options;
use crate::stats::Stats;
use crate::vm::Vm;

pub const PROJECT: &str = "example-lab";
pub const PROJECT_NUMBER: u64 = 314_159_265_358;
pub const ZONE: &str = "us-central1-a";

/// Above 2^63, as real ids can be, to catch a client that keeps one in an `i64` or `f64`.
pub const FIRST_ID: u64 = 9_417_305_528_816_402_931;

#[derive(Default)]
pub struct Cloud {
    pub options: Options,
    project_attributes: BTreeMap<String, String>,
    project_changed: watch::Sender<()>,
    pub services: Services,
    pub machines: Machines,
    pub compute: Compute,
    pub iam: Iam,
    pub tokens: HashMap<String, Token>,
    /// The public keys that each user has given OS Login.
    pub ssh_keys: BTreeMap<String, BTreeSet<String>>,
    pub runtime_config: RuntimeConfig,
    pub buckets: BTreeMap<String, Value>,
    /// The live generation of each `bucket/name`.
    pub objects: BTreeMap<String, (u64, Object)>,
    pub secrets: BTreeMap<String, StoredSecret>,
    pub rate_limits: HashMap<&'static str, Limit>,
    pub draws: Draws,
    pub faults: Faults,
    pub stats: Stats,
    pub log: Vec<LoggedRequest>,
    /// How many entries were cleared from the front of the log.
    pub log_start: usize,
    serial: u64,
    addresses: u32,
}

#[derive(Clone, Debug, Serialize)]
pub struct LoggedRequest {
    #[serde(skip)]
    pub at: Instant,
    pub time: String,
    pub vm: Option<String>,
    pub method: String,
    /// With the query, as sent.
    pub path: String,
    pub headers: BTreeMap<String, String>,
    pub body: String,
    /// None until the reply is ready to send.
    pub status: Option<u16>,
    pub faulted: bool,
}

impl Cloud {
    pub fn next_serial(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }

    pub fn next_id(&mut self) -> u64 {
        FIRST_ID + self.next_serial()
    }

    pub fn project_attributes(&self) -> &BTreeMap<String, String> {
        &self.project_attributes
    }

    /// Counts as a change to every VM's metadata.
    pub fn project_attributes_mut(&mut self) -> &mut BTreeMap<String, String> {
        self.project_changed.send_replace(());
        &mut self.project_attributes
    }

    pub fn project_changes(&self) -> watch::Receiver<()> {
        self.project_changed.subscribe()
    }

    /// Replaces any VM of that name with a new one: another id, and no guest attributes.
    pub fn add_machine(&mut self, mut spec: Vm) -> &mut Machine {
        self.addresses += 1;
        let next = Ipv4Addr::from_bits(Ipv4Addr::new(10, 20, 0, 1).to_bits() + self.addresses);
        self.iam.assign_account(&mut spec);
        let machine = Machine::new(self.next_id(), spec.ip.unwrap_or(next.into()), spec);
        self.machines.insert(machine)
    }

    /// Removes the VM, and the disks that go with it.
    pub fn remove_machine(&mut self, name: &str) {
        if let Some(machine) = self.machines.remove(name) {
            self.compute.delete_disks_of(&machine);
        }
    }
}
