//! The lines of gres.conf that apply to one node.

use super::flags::Previous;
use super::is_shared;
use crate::diagnostic::{Code, Diagnostic};
use crate::slurm::Version;
use crate::slurm::config::cores;
use crate::slurm::config::node::{Node, hostlist};
use crate::slurm::hostlist::Hostlist;
use crate::slurm::syntax::number::gres_count;
use crate::slurm::syntax::{Entry, Record};

/// Slurm tracks 1,024 devices of a kind, so no more than this need a look.
const MAX_FILES: usize = 4096;

#[derive(Debug)]
pub struct GresLine {
    pub record: Record,
    /// Set on a `NodeName=` line. A list that can't be read matches no node.
    pub nodes: Option<Hostlist>,
}

impl GresLine {
    pub fn new(record: Record, version: Version) -> Self {
        let nodes = (record.head.key == "NodeName")
            .then(|| Hostlist::parse(record.head.value(), version).unwrap_or_default());
        Self { record, nodes }
    }

    pub fn applies_to(&self, node_name: &str) -> bool {
        self.nodes.as_ref().is_none_or(|nodes| nodes.contains(node_name))
    }

    pub fn name(&self) -> Option<&str> {
        match self.record.head.key {
            "Name" => Some(self.record.head.value()),
            _ => self.record.value("Name"),
        }
    }

    pub fn gres_entry(&self, version: Version) -> Result<GresEntry<'_>, Diagnostic> {
        GresEntry::read(self, self.name().unwrap_or_default(), version)
    }

    pub fn file_entry(&self) -> Option<&Entry> {
        ["File", "Files", "MultipleFiles"].iter().find_map(|key| self.record.entry(key))
    }
}

/// What one line offers.
#[derive(Clone, Debug)]
pub struct GresEntry<'a> {
    pub line: &'a GresLine,
    pub name: &'a str,
    pub kind: Option<&'a str>,
    pub count: u64,
    pub files: Vec<String>,
    /// Several files make one device.
    pub is_multiple: bool,
    pub is_count_only: bool,
}

#[derive(Debug, Default)]
pub struct GresEntries<'a> {
    /// In the order in which Slurm uses them: `Name=` lines, then `NodeName=` lines.
    pub lines: Vec<GresEntry<'a>>,
    /// Set unless detection is off for this node.
    pub autodetect: Option<&'a Entry>,
}

impl<'a> GresEntries<'a> {
    /// Fails with what would make slurmd exit on reading them.
    pub fn of(node: &Node<'a>) -> Result<Self, Diagnostic> {
        let version = node.config.version();
        let (mut lines, mut flags) = (Vec::new(), Previous::default());
        let (mut global, mut local) = (None, None::<&Entry>);
        for line in node.config.gres_lines.iter().filter(|line| line.applies_to(&node.name)) {
            if line.record.head.key == "AutoDetect" {
                global = Some(&line.record.head);
            }
            if let Some(entry) = line.record.entry("AutoDetect").filter(|_| line.nodes.is_some()) {
                if local.is_some_and(|first| !first.value().eq_ignore_ascii_case(entry.value())) {
                    let message =
                        format!("{} has another AutoDetect on an earlier line", node.name);
                    return Err(entry.error(Code::GresConflict, message));
                }
                local = Some(entry);
            }
            if let Some(name) = line.name() {
                let gres_entry = line.gres_entry(version)?;
                let is_count_only = flags.next(name, &line.record, version)?;
                lines.push(GresEntry { is_count_only, ..gres_entry });
            }
        }
        lines.sort_by_key(|gres_entry| gres_entry.line.nodes.is_some());
        let detects = |entry: &&Entry| {
            let value = entry.value().to_ascii_lowercase();
            ["nvml", "nvidia", "rsmi", "oneapi", "nrt", "full"]
                .iter()
                .any(|way| value.contains(way))
        };
        Ok(Self { lines, autodetect: local.or(global).filter(detects) })
    }

    pub fn named(&self, name: &str) -> impl Iterator<Item = &GresEntry<'a>> {
        self.lines.iter().filter(move |gres_entry| gres_entry.name.eq_ignore_ascii_case(name))
    }
}

impl<'a> GresEntry<'a> {
    fn read(line: &'a GresLine, name: &'a str, version: Version) -> Result<Self, Diagnostic> {
        let record = &line.record;
        let list = line.file_entry().map(|entry| hostlist(entry, version)).transpose()?;
        let list = list.unwrap_or_default();
        let multiple = record.entry("MultipleFiles");
        if let Some(entry) = multiple
            && (list.len() < 2 || record.entry("File").or(record.entry("Files")).is_some())
        {
            let message = "MultipleFiles takes two files or more, and can't go with File";
            return Err(entry.error(Code::GresConflict, message));
        }
        let devices = if multiple.is_some() { 1 } else { list.len() };
        let count = match record.entry("Count").map(|entry| (entry, gres_count(entry.value()))) {
            None => devices.max(1),
            Some((_, Some(count))) if devices == 0 || count == devices || is_shared(name) => count,
            Some((entry, Some(count))) => {
                let message = format!("Count is {count}, but File names {devices}; remove Count");
                return Err(entry.error(Code::GresConflict, message));
            }
            Some((entry, None)) => {
                let message = format!("`{}` is not a count, such as 4 or 16G", entry.text());
                return Err(entry.error(Code::BadValue, message));
            }
        };
        let mut files: Vec<_> = list.names().take(MAX_FILES).collect();
        // `File=""` names no device, yet the line counts as one that has files.
        if files.is_empty() && line.file_entry().is_some() {
            files.push(String::new());
        }
        Ok(Self {
            line,
            name,
            kind: record.value("Type"),
            count,
            files,
            is_multiple: multiple.is_some(),
            is_count_only: false,
        })
    }

    /// The controller reads a cloud node's lines itself, and exits if `Cores` exceeds its CPUs.
    pub fn exceeds(&self, cpus: u64) -> Option<Diagnostic> {
        let entry = self.cores().filter(|entry| cores::parse(entry.value(), cpus).is_none())?;
        Some(
            entry.error(Code::GresCores, format!("the node has only {cpus} CPUs, numbered from 0")),
        )
    }

    pub fn cores(&self) -> Option<&'a Entry> {
        self.line.record.entry("Cores").or_else(|| self.line.record.entry("CPUs"))
    }
}
