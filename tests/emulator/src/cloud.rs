//! Everything that the emulator remembers.

use std::collections::{BTreeMap, HashMap};
use std::net::{IpAddr, Ipv4Addr};
use std::time::{Instant, SystemTime};

use serde::Serialize;

use crate::api::auth::Token;
use crate::api::compute::Compute;
use crate::api::runtime_config::RuntimeConfig;
use crate::api::secrets::Secret;
use crate::api::storage::Object;
use crate::faults::Faults;
use crate::limit::Limit;
use crate::options::Options;
use crate::vm::{Machine, Vm};

pub const PROJECT: &str = "example-lab";
pub const PROJECT_NUMBER: u64 = 314_159_265_358;
pub const ZONE: &str = "us-central1-a";

/// Above 2^63, as real ids can be, to catch a client that keeps one in an `i64` or `f64`.
const FIRST_ID: u64 = 9_417_305_528_816_402_931;

#[derive(Default)]
pub struct Cloud {
    pub options: Options,
    pub project_attributes: BTreeMap<String, String>,
    pub machines: BTreeMap<String, Machine>,
    /// Of every VM that there has been, by id.
    names: HashMap<u64, String>,
    pub compute: Compute,
    pub tokens: HashMap<String, Token>,
    pub runtime_config: RuntimeConfig,
    /// The live generation of each `bucket/name`.
    pub objects: BTreeMap<String, (u64, Object)>,
    /// Each secret's versions, the first being number 1.
    pub secrets: BTreeMap<String, Vec<Secret>>,
    pub faults: Faults,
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
    /// None until a reply has been computed.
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

    /// Replaces any VM of that name with a new one: another id, and no guest attributes.
    pub fn add_machine(&mut self, spec: Vm) -> &mut Machine {
        self.addresses += 1;
        let next = Ipv4Addr::from_bits(Ipv4Addr::new(10, 20, 0, 1).to_bits() + self.addresses);
        let machine = Machine {
            id: self.next_id(),
            ip: spec.ip.unwrap_or(next.into()),
            spec,
            status: "RUNNING".into(),
            created: SystemTime::now(),
            started: Some(SystemTime::now()),
            leaves: BTreeMap::new(),
            guest_attributes: BTreeMap::new(),
            guest_limit: Limit::default(),
        };
        let name = machine.spec.name.clone();
        self.names.insert(machine.id, name.clone());
        self.machines.remove(&name);
        self.machines.entry(name).or_insert(machine)
    }

    pub fn machine_with_id(&self, id: u64) -> Option<&Machine> {
        self.machines.get(self.names.get(&id)?).filter(|machine| machine.id == id)
    }

    /// The names of the VMs that a persistent disk is attached to.
    pub fn users_of(&self, disk: &str) -> impl Iterator<Item = &String> {
        let attaches =
            move |vm: &&Vm| vm.disks.iter().any(|own| own.source.as_deref() == Some(disk));
        self.machines.values().map(|machine| &machine.spec).filter(attaches).map(|vm| &vm.name)
    }

    /// The VM at this address, else the only VM.
    pub fn machine_at(&self, source: IpAddr) -> Option<String> {
        let mut machines = self.machines.values();
        let found = match self.machines.len() {
            1 => machines.next(),
            _ => machines.find(|machine| machine.ip == source),
        };
        found.map(|machine| machine.spec.name.clone())
    }
}
