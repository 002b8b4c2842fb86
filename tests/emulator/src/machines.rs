//! The project's VMs, and what the cloud remembers of each.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap};
use std::iter;
use std::net::{IpAddr, Ipv4Addr};
use std::time::SystemTime;

use serde_json::Value;
use tokio::sync::watch;

use crate::cloud::FIRST_ID;
use crate::limit::Limit;
use crate::vm::{Disk, Vm};

const FIRST_LOOPBACK: u32 = Ipv4Addr::new(127, 64, 0, 0).to_bits();

pub struct Machine {
    pub id: u64,
    pub ip: IpAddr,
    pub spec: Vm,
    pub details: Details,
    /// As the Compute API spells it.
    pub status: String,
    pub created: SystemTime,
    pub started: Option<SystemTime>,
    /// Laid over the metadata tree, by URL path under `instance/`. Null removes a key.
    pub leaves: BTreeMap<String, Value>,
    /// By `namespace/key`.
    pub guest_attributes: BTreeMap<String, String>,
    pub guest_limit: Limit,
    changed: watch::Sender<()>,
    /// The Compute API's JSON, kept until the next change, since a filter reads every VM's.
    pub shown: OnceCell<Value>,
}

/// What only the Compute API sets.
#[derive(Clone, Default)]
pub struct Details {
    pub boot_disk: Disk,
    /// Its path below the project.
    pub subnet: Option<String>,
    pub has_external_ip: bool,
    pub has_chosen_ip: bool,
    /// Fields of the request that are only shown again, such as `description`.
    pub echoed: Value,
}

impl Machine {
    pub fn new(id: u64, ip: IpAddr, spec: Vm) -> Self {
        Self {
            id,
            ip,
            spec,
            details: Details::default(),
            status: "RUNNING".into(),
            created: SystemTime::now(),
            started: Some(SystemTime::now()),
            leaves: BTreeMap::new(),
            guest_attributes: BTreeMap::new(),
            guest_limit: Limit::default(),
            changed: watch::Sender::default(),
            shown: OnceCell::new(),
        }
    }

    pub fn start(&mut self, at: SystemTime) {
        (self.status, self.created, self.started) =
            ("RUNNING".into(), self.created.min(at), Some(at));
    }

    /// The boot disk first.
    pub fn disks(&self) -> impl Iterator<Item = &Disk> {
        iter::once(&self.details.boot_disk).chain(&self.spec.disks)
    }

    /// An address of its own in 127.0.0.0/8. A request sent there is this VM's.
    pub fn loopback(&self) -> Ipv4Addr {
        Ipv4Addr::from_bits(FIRST_LOOPBACK + (self.id - FIRST_ID) as u32)
    }

    /// From the range that is reserved for documentation.
    pub fn external_ip(&self) -> Option<Ipv4Addr> {
        self.details.has_external_ip.then(|| Ipv4Addr::new(203, 0, 113, self.id as u8))
    }

    /// Wakes at each change, and fails once the VM is gone.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.changed.subscribe()
    }
}

#[derive(Default)]
pub struct Machines {
    by_name: BTreeMap<String, Machine>,
    names: HashMap<u64, String>,
}

impl Machines {
    pub fn get(&self, name: &str) -> Option<&Machine> {
        self.by_name.get(name)
    }

    /// Counts as a change to the VM.
    pub fn get_mut(&mut self, name: &str) -> Option<&mut Machine> {
        let machine = self.by_name.get_mut(name)?;
        machine.shown.take();
        machine.changed.send_replace(());
        Some(machine)
    }

    pub fn with_id(&self, id: u64) -> Option<&Machine> {
        self.by_name.get(self.names.get(&id)?)
    }

    pub fn with_id_mut(&mut self, id: u64) -> Option<&mut Machine> {
        self.get_mut(&self.names.get(&id)?.clone())
    }

    pub fn with_loopback(&self, address: Ipv4Addr) -> Option<&Machine> {
        self.with_id(FIRST_ID + u64::from(address.to_bits().checked_sub(FIRST_LOOPBACK)?))
    }

    /// The VM at this address, else the only VM.
    pub fn at(&self, source: IpAddr) -> Option<&Machine> {
        self.iter().find(|machine| self.by_name.len() == 1 || machine.ip == source)
    }

    pub fn guest_limit(&mut self, name: &str) -> Option<&mut Limit> {
        Some(&mut self.by_name.get_mut(name)?.guest_limit)
    }

    /// In the order of their names.
    pub fn iter(&self) -> impl Iterator<Item = &Machine> {
        self.by_name.values()
    }

    /// Replaces its namesake.
    pub fn insert(&mut self, machine: Machine) -> &mut Machine {
        let name = machine.spec.name.clone();
        self.remove(&name);
        self.names.insert(machine.id, name.clone());
        self.by_name.entry(name).or_insert(machine)
    }

    pub fn remove(&mut self, name: &str) -> Option<Machine> {
        let machine = self.by_name.remove(name)?;
        self.names.remove(&machine.id);
        Some(machine)
    }
}
