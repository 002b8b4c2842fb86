//! The CPU shape that Slurm derives from a node line.

use std::fmt;

use crate::formats::hardware::Hardware;
use crate::slurm::syntax::Record;

/// The keys that take part.
pub const KEYS: &[&str] =
    &["CPUs", "Procs", "CoresPerSocket", "Sockets", "SocketsPerBoard", "ThreadsPerCore", "Boards"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub cpus: u64,
    /// On all boards together.
    pub sockets: u64,
    pub cores_per_socket: u64,
    pub threads_per_core: u64,
}

impl Shape {
    pub fn declared(line: &Record) -> Self {
        let given = |key| line.number(key, u16::MAX).map(|count| count.max(1));
        let boards = given("Boards").unwrap_or(1);
        let cores_per_socket = given("CoresPerSocket").unwrap_or(1);
        let threads_per_core = given("ThreadsPerCore").unwrap_or(1);
        let per_socket = cores_per_socket * threads_per_core;
        let cpus = written_cpus(line);
        let sockets = match (given("SocketsPerBoard"), given("Sockets"), cpus) {
            (Some(per_board), _, _) => boards * per_board,
            (None, Some(sockets), _) => sockets,
            (None, None, Some(cpus)) if cpus.is_multiple_of(per_socket) => cpus / per_socket,
            _ => boards,
        };
        // CPUs may count sockets, cores or threads. Anything else is replaced.
        let allowed = [sockets, sockets * cores_per_socket];
        let cpus = cpus.filter(|cpus| allowed.contains(cpus)).unwrap_or(sockets * per_socket);
        Self { cpus, sockets, cores_per_socket, threads_per_core }
    }

    pub fn of(hardware: &Hardware) -> Self {
        Self {
            cpus: hardware.cpus.into(),
            sockets: hardware.sockets.into(),
            cores_per_socket: hardware.cores_per_socket.into(),
            threads_per_core: hardware.threads_per_core.into(),
        }
    }

    pub fn cores(self) -> u64 {
        self.sockets.saturating_mul(self.cores_per_socket)
    }

    pub fn threads(self) -> u64 {
        self.cores().saturating_mul(self.threads_per_core)
    }
}

/// A default `CPUs` beats the line's own `Procs`.
pub fn written_cpus(line: &Record) -> Option<u64> {
    let cpus = line.number("CPUs", u16::MAX).or_else(|| line.number("Procs", u16::MAX));
    cpus.map(|cpus| cpus.max(1))
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { sockets, cores_per_socket: cores, threads_per_core: threads, .. } = self;
        write!(f, "Sockets={sockets} CoresPerSocket={cores} ThreadsPerCore={threads}")
    }
}
