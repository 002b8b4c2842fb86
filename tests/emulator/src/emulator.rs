//! The synchronous handles that tests hold.
#![expect(clippy::expect_used, reason = "a test can't go on without its emulator")]

use std::collections::BTreeMap;
use std::net::{SocketAddr, TcpListener};
use std::ops::Deref;
use std::sync::{Mutex, mpsc};
use std::thread;
use std::time::SystemTime;

use serde_json::Value;
use tokio::runtime::{Builder, Handle};
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

use crate::control::Control;
use crate::machines::Machine;
use crate::server::{Port, serve};
use crate::tls::TlsIdentity;
use crate::vm::Vm;

/// An emulator on loopback, with a thread of its own. It stops when dropped.
pub struct Emulator {
    listener: Listener,
    stop: Option<(oneshot::Sender<()>, thread::JoinHandle<()>)>,
}

impl Emulator {
    pub fn start() -> Self {
        let runtime = Builder::new_current_thread().enable_all().build().expect("a runtime");
        let listener = Listener::open(runtime.handle().clone(), Control::default(), None);
        let (stop, stopped) = oneshot::channel();
        let thread = thread::spawn(move || _ = runtime.block_on(stopped));
        Self { listener, stop: Some((stop, thread)) }
    }

    /// The shared listener, where a request is the VM's at its source address, or the only VM's.
    pub fn address(&self) -> SocketAddr {
        self.listener.address
    }

    /// Opens one more listener, which speaks TLS for as long as the emulator runs.
    pub fn serve_tls(&self, identity: &TlsIdentity) -> SocketAddr {
        let socket = TcpListener::bind("127.0.0.1:0").expect("a port on loopback");
        let address = socket.local_addr().expect("the port's number");
        let port = Port::new(socket).with_tls(identity).expect("a certificate and its key");
        self.listener.runtime.spawn(serve(port, self.listener.control.clone()));
        address
    }

    /// Adds a VM, or replaces its namesake.
    pub fn add_vm(&self, vm: Vm) -> VmHandle {
        let name = vm.name.clone();
        self.change(|cloud| _ = cloud.add_machine(vm));
        self.vm(&name)
    }

    /// Opens a listener on which every request is this VM's.
    pub fn vm(&self, name: &str) -> VmHandle {
        let Listener { runtime, control, .. } = &self.listener;
        let listener = Listener::open(runtime.clone(), control.clone(), Some(name.into()));
        VmHandle { name: name.into(), listener }
    }
}

impl Deref for Emulator {
    type Target = Control;

    fn deref(&self) -> &Control {
        &self.listener.control
    }
}

impl Drop for Emulator {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.stop.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

/// One VM and its own listener. Dropping it closes the listener; the VM stays.
pub struct VmHandle {
    name: String,
    listener: Listener,
}

impl VmHandle {
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn address(&self) -> SocketAddr {
        self.listener.address
    }

    /// The environment that makes the agent run as this VM.
    pub fn env(&self) -> [(&'static str, String); 2] {
        let address = self.address();
        [
            ("GCE_METADATA_HOST", address.to_string()),
            ("MILL_API_ENDPOINT", format!("http://{address}")),
        ]
    }

    pub fn id(&self) -> u64 {
        self.read(|machine| machine.id)
    }

    /// What the Compute API says of it, such as `TERMINATED`.
    pub fn set_status(&self, status: &str) {
        self.change(|machine| machine.status = status.into());
    }

    /// Makes it `RUNNING`, last started at that time.
    pub fn set_started(&self, at: SystemTime) {
        self.change(|machine| machine.start(at));
    }

    pub fn set_attribute(&self, key: &str, value: &str) {
        self.change(|machine| machine.spec.attributes.insert(key.into(), value.into()));
    }

    pub fn remove_attribute(&self, key: &str) {
        self.change(|machine| machine.spec.attributes.remove(key));
    }

    /// Sets any key by its path under `instance/`, such as `preempted`. Null removes it.
    pub fn set_metadata(&self, path: &str, value: impl Into<Value>) {
        self.change(|machine| machine.leaves.insert(path.into(), value.into()));
    }

    /// `path` is `namespace/key`.
    pub fn guest_attribute(&self, path: &str) -> Option<String> {
        self.read(|machine| machine.guest_attributes.get(path).cloned())
    }

    pub fn guest_attributes(&self) -> BTreeMap<String, String> {
        self.read(|machine| machine.guest_attributes.clone())
    }

    /// As if an earlier boot had written it.
    pub fn set_guest_attribute(&self, path: &str, value: &str) {
        self.change(|machine| machine.guest_attributes.insert(path.into(), value.into()));
    }

    /// As if a minute had passed since its last query of the guest attributes.
    pub fn forget_guest_queries(&self) {
        self.change(|machine| machine.guest_limit = Default::default());
    }

    /// Cuts the requests in flight, and refuses connections until `accept_connections`.
    pub fn refuse_connections(&self) {
        self.listener.close();
    }

    pub fn accept_connections(&self) {
        self.listener.close();
        self.listener.serve(TcpListener::bind(self.address()).expect("the VM's port"));
    }

    fn read<T>(&self, read: impl FnOnce(&Machine) -> T) -> T {
        read(self.listener.control.lock().machines.get(&self.name).expect("the VM exists"))
    }

    fn change<T>(&self, change: impl FnOnce(&mut Machine) -> T) {
        let control = &self.listener.control;
        control.change(|cloud| change(cloud.machines.get_mut(&self.name).expect("the VM exists")));
    }
}

struct Listener {
    address: SocketAddr,
    runtime: Handle,
    control: Control,
    owner: Option<String>,
    task: Mutex<Option<JoinHandle<std::io::Result<()>>>>,
}

impl Listener {
    fn open(runtime: Handle, control: Control, owner: Option<String>) -> Self {
        let socket = TcpListener::bind("127.0.0.1:0").expect("a port on loopback");
        let address = socket.local_addr().expect("the port's number");
        let listener = Self { address, runtime, control, owner, task: Mutex::default() };
        listener.serve(socket);
        listener
    }

    fn serve(&self, socket: TcpListener) {
        let port = Port::new(socket).owned_by(self.owner.clone());
        let task = self.runtime.spawn(serve(port, self.control.clone()));
        *self.task.lock().expect("an unpoisoned lock") = Some(task);
    }

    /// Returns once the port is closed.
    fn close(&self) {
        let Some(task) = self.task.lock().expect("an unpoisoned lock").take() else { return };
        let (done, closed) = mpsc::channel();
        task.abort();
        self.runtime.spawn(async move { done.send(task.await) });
        let _ = closed.recv();
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.close();
    }
}
