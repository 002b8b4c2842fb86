//! A Google Cloud project: the metadata server, and the APIs that the agent and the guide call.
//!
//! ```
//! use gce_emulator::{Effect, Emulator, Fault, Vm};
//!
//! let gce = Emulator::start();
//! let vm = gce.add_vm(Vm::new("qw-node-std-1").attribute("cluster", "qw"));
//! gce.set_project_attribute("qw_mill-share", "off");
//! gce.add_fault(Fault::on("recursive=true", Effect::status(503, "booting")).times(2));
//! std::process::Command::new("true").envs(vm.env()).status().unwrap();
//! assert_eq!(vm.guest_attribute("oobe-service-ping/slurmd"), None);
//! ```

mod admin;
mod api;
mod cloud;
mod control;
mod emulator;
mod faults;
mod http;
mod iam;
mod inventory;
mod latency;
mod limit;
mod machines;
mod metadata;
mod options;
mod server;
mod stats;
mod tls;
mod vm;

pub use api::compute::{Image, PersistentDisk};
pub use api::secrets::Secret;
pub use api::storage::Object;
pub use api::waiters::{Waiter, WaiterState};
pub use cloud::{LoggedRequest, PROJECT, PROJECT_NUMBER, ZONE};
pub use control::Control;
pub use emulator::{Emulator, VmHandle};
pub use faults::{Effect, Fault, FaultId, RandomFaults};
pub use options::{Options, Span};
pub use server::{Port, serve};
pub use stats::{QuotaUse, Stats};
pub use tls::TlsIdentity;
pub use vm::{Disk, Vm};
