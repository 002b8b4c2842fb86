//! Node lines, and the single nodes that they declare.

use std::collections::BTreeSet;

use crate::diagnostic::{Code, Diagnostic};
use crate::slurm::config::cores;
use crate::slurm::config::shape::Shape;
use crate::slurm::hostlist::Hostlist;
use crate::slurm::syntax::{Entry, Record};
use crate::slurm::{Config, Version};

const STATES: &[&str] = &["UNKNOWN", "DOWN", "IDLE", "ALLOCATED", "MIXED", "FUTURE"];
/// Slurm compares only this much of these states, so `DRAINED` passes.
const STATE_PREFIXES: &[&str] = &["CLOUD", "DRAIN", "FAIL"];

/// A `NodeName=` line with its defaults applied.
#[derive(Debug)]
pub struct NodeLine {
    pub(crate) record: Record,
    names: Hostlist,
    pub(crate) host_names: Option<Hostlist>,
}

/// One node of a line.
#[derive(Clone, Debug)]
pub struct Node<'a> {
    pub(crate) config: &'a Config,
    pub(crate) line: &'a NodeLine,
    pub(crate) name: String,
}

/// The hostlist that is `entry`'s value.
pub(crate) fn hostlist(entry: &Entry, version: Version) -> Result<Hostlist, Diagnostic> {
    Hostlist::parse(entry.value(), version).map_err(|cause| {
        entry.error(
            Code::BadHostlist,
            format!("Slurm {version} can't read this {}: {cause}", entry.key),
        )
    })
}

impl NodeLine {
    pub(crate) fn new(record: Record, version: Version) -> Result<Self, Diagnostic> {
        let names = hostlist(&record.head, version)?;
        let host_names = record.entry("NodeHostname").map(|entry| hostlist(entry, version));
        Ok(Self { names, host_names: host_names.transpose()?, record })
    }

    pub fn names(&self) -> &Hostlist {
        &self.names
    }

    /// A key of the line or of the defaults before it, in any case.
    pub fn value(&self, key: &str) -> Option<&str> {
        self.record.value(key)
    }

    pub fn is_cloud(&self) -> bool {
        self.value("State").is_some_and(|state| starts_like(state, "CLOUD"))
    }

    /// The node that runs on `host_name`. Names and host names pair by position.
    pub(crate) fn node_on(&self, host_name: &str) -> Option<String> {
        match &self.host_names {
            Some(host_names) => self.names.nth(host_names.position(host_name)?),
            None => self.names.contains(host_name).then(|| host_name.into()),
        }
    }

    pub(crate) fn shape(&self) -> Shape {
        Shape::declared(&self.record)
    }

    pub(crate) fn memory_mib(&self) -> u64 {
        self.record.number("RealMemory", u64::MAX).unwrap_or(1)
    }

    /// Less what `MemSpecLimit` keeps for the system. Slurm ignores a limit that leaves nothing.
    pub(crate) fn job_memory_mib(&self) -> u64 {
        let (all, kept) = (self.memory_mib(), self.record.number("MemSpecLimit", u64::MAX));
        all - kept.filter(|&kept| kept < all).unwrap_or(0)
    }

    /// Less what `CPUSpecList` or `CoreSpecCount` keep for the system.
    pub(crate) fn job_cpus(&self) -> u64 {
        let shape = self.shape();
        let per_core = (shape.cpus / shape.cores()).max(1);
        let listed = self.value("CPUSpecList").and_then(|list| cores::parse(list, shape.cpus));
        let kept_cores = match (listed, self.record.number("CoreSpecCount", u16::MAX)) {
            (Some(cpus), _) => {
                cpus.iter().map(|cpu| cpu / per_core).collect::<BTreeSet<_>>().len() as u64
            }
            (None, Some(count)) if count >= shape.cores() => 1,
            (None, count) => count.unwrap_or(0),
        };
        shape.cpus.saturating_sub(kept_cores * per_core)
    }

    pub(crate) fn tmp_disk_mib(&self) -> u64 {
        self.record.number("TmpDisk", u32::MAX).unwrap_or(0)
    }

    /// What stops the daemons as they build their table of nodes.
    pub(crate) fn validate(&self, version: Version) -> Result<(), Diagnostic> {
        let head = &self.record.head;
        if head.value().is_empty() || head.value().eq_ignore_ascii_case("ALL") {
            return Err(
                head.error(Code::BadValue, "NodeName can't be empty or the reserved word ALL")
            );
        }
        if let Some(state) = self.record.entry("State")
            && !STATES.iter().any(|known| known.eq_ignore_ascii_case(state.value()))
            && !STATE_PREFIXES.iter().any(|known| starts_like(state.value(), known))
        {
            let choices = "CLOUD, DOWN, DRAIN, FAIL, FUTURE or UNKNOWN";
            return Err(
                state.error(Code::BadValue, format!("`{}` is none of {choices}", state.text()))
            );
        }
        for key in ["NodeHostname", "NodeAddr", "BcastAddr"] {
            if let Some(entry) = self.record.entry(key) {
                self.pairs_with(entry, hostlist(entry, version)?.len())?;
            }
        }
        if let Some(entry) = self.record.entry("Port").filter(|entry| !entry.value().is_empty()) {
            let is_port = |port: String| port.parse::<u16>().is_ok_and(|port| port > 0);
            let list = format!("[{}]", entry.value().trim_matches(['[', ']']));
            let ports = Hostlist::parse(&list, version).ok().filter(|p| p.samples().all(is_port));
            let bad = || entry.error(Code::BadValue, "Port takes numbers from 1 to 65535");
            self.pairs_with(entry, ports.ok_or_else(bad)?.len())?;
        }
        Ok(())
    }

    fn pairs_with(&self, entry: &Entry, count: u64) -> Result<(), Diagnostic> {
        let (key, nodes) = (entry.key, self.names.len());
        if count == 1 || count == nodes {
            return Ok(());
        }
        let message = format!("{key} lists {count} for {nodes} nodes; give one, or one for each");
        Err(entry.error(Code::ListLengths, message))
    }
}

pub(crate) fn starts_like(text: &str, prefix: &str) -> bool {
    text.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix))
}

impl Node<'_> {
    pub fn name(&self) -> &str {
        &self.name
    }
}
