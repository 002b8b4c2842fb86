//! A cluster's config: slurm.conf with its Includes, gres.conf and cgroup.conf.

pub mod addresses;
pub mod change;
pub mod cores;
pub mod gres;
pub mod initial_state;
pub mod node;
pub mod node_index;
pub mod partition;
pub mod requirement;
pub mod resume_timeout;
pub mod shape;

use std::io;
use std::path::Path;
use std::sync::Arc;

use self::gres::GresLine;
use self::node::{Node, NodeLine};
use self::partition::{Partition, lenient};
use self::requirement::Requirement;
use crate::diagnostic::{Code, Diagnostic, Finding};
use crate::slurm::hostlist::Hostlist;
use crate::slurm::syntax::keys::{CGROUP_CONF, GRES_CONF, SLURM_CONF, Table};
use crate::slurm::syntax::{self, Entry, Parsed, Record, Source};
use crate::slurm::{Files, Version};

#[derive(Debug)]
pub struct Config {
    version: Version,
    sources: Vec<Arc<Source>>,
    /// The lines that hold one pair.
    pub(crate) settings: Vec<Entry>,
    pub(crate) node_lines: Vec<NodeLine>,
    pub(crate) partitions: Vec<Partition>,
    pub(crate) node_sets: Vec<Record>,
    pub(crate) down_nodes: Vec<Record>,
    pub(crate) power_actions: Vec<Record>,
    pub(crate) gres_lines: Vec<GresLine>,
    pub(crate) cgroup_settings: Vec<Entry>,
    /// Whether some lines went unread, so that what seems missing may not be.
    pub(crate) is_partial: bool,
    pub(super) parser_problems: Vec<Diagnostic>,
    pub(super) daemon_problems: Vec<Diagnostic>,
    pub(super) requirements: Vec<Requirement>,
}

impl Config {
    /// Reads the files, and applies no rule beyond their syntax.
    pub(super) fn read(name: &str, text: String, version: Version, files: Files) -> Self {
        let main = syntax::read(Source { name: name.into(), text }, &SLURM_CONF, version, files);
        let mut config = Self {
            version,
            sources: main.sources,
            settings: Vec::new(),
            node_lines: Vec::new(),
            partitions: Vec::new(),
            node_sets: Vec::new(),
            down_nodes: Vec::new(),
            power_actions: Vec::new(),
            gres_lines: Vec::new(),
            cgroup_settings: Vec::new(),
            is_partial: main.is_partial,
            parser_problems: main.problems,
            daemon_problems: Vec::new(),
            requirements: Vec::new(),
        };
        config.sort_in(main.records);
        // Slurm doesn't open gres.conf unless some GRES is enabled.
        if config.gres_types().next().is_some() {
            let records = config.companion("gres.conf", &GRES_CONF, files);
            config.gres_lines =
                records.into_iter().map(|line| GresLine::new(line, version)).collect();
        }
        let records = config.companion("cgroup.conf", &CGROUP_CONF, files);
        config.cgroup_settings = records.into_iter().map(|record| record.head).collect();
        config
    }

    fn sort_in(&mut self, records: Vec<Record>) {
        let (mut node_defaults, mut partition_defaults, mut is_garbled) = (None, None, false);
        let mut default_nodes = Arc::<Hostlist>::default();
        for mut record in records {
            match record.head.key {
                "NodeName" => {
                    record.defaults.clone_from(&node_defaults);
                    record.is_garbled |= is_garbled;
                    if record.is_default() {
                        is_garbled = record.is_garbled;
                        self.parser_problems.extend(take_addresses(&mut record));
                        node_defaults = Some(record.accumulated());
                        continue;
                    }
                    match NodeLine::new(record, self.version) {
                        Ok(line) => self.node_lines.push(line),
                        Err(problem) => {
                            self.is_partial = true;
                            self.daemon_problems.push(problem);
                        }
                    }
                }
                "PartitionName" => {
                    record.defaults.clone_from(&partition_defaults);
                    let own = record.own_entry("Nodes").map(|entry| lenient(self, entry.value()));
                    let nodes = own.map_or_else(|| Arc::clone(&default_nodes), Arc::new);
                    if record.is_default() {
                        default_nodes = nodes;
                        partition_defaults = Some(record.accumulated());
                    } else {
                        self.partitions.push(Partition { record, nodes });
                    }
                }
                "NodeSet" => self.node_sets.push(record),
                "DownNodes" => self.down_nodes.push(record),
                "PowerAction" => self.power_actions.push(record),
                _ => self.settings.push(record.head),
            }
        }
    }

    /// The records of an optional file beside slurm.conf.
    fn companion(&mut self, name: &str, table: &'static Table, files: Files) -> Vec<Record> {
        match files.read(Path::new(name)) {
            Ok(text) => {
                let Parsed { records, problems, .. } =
                    syntax::read(Source { name: name.into(), text }, table, self.version, files);
                self.daemon_problems.extend(problems);
                return records;
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => {
                let message = format!("cannot read {name}: {error}");
                self.daemon_problems.push(Finding::error(Code::Unreadable, message).into());
            }
        }
        Vec::new()
    }

    pub fn version(&self) -> Version {
        self.version
    }

    /// A top-level key of slurm.conf, in any case. The last one wins.
    pub fn value(&self, key: &str) -> Option<&str> {
        self.entry(key).map(Entry::value)
    }

    /// Every value of a key that may be repeated, such as `SlurmctldHost`.
    pub fn values<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a str> {
        self.settings.iter().filter(|entry| entry.key.eq_ignore_ascii_case(key)).map(Entry::value)
    }

    pub(crate) fn entry(&self, key: &str) -> Option<&Entry> {
        self.settings.iter().rfind(|entry| entry.key.eq_ignore_ascii_case(key))
    }

    /// What follows `option` in a list such as `SlurmdParameters`. Slurm looks for the text
    /// anywhere in the list, in any case.
    pub fn option(&self, key: &str, option: &str) -> Option<&str> {
        let list = self.value(key)?;
        let start = list.to_ascii_lowercase().find(&option.to_ascii_lowercase())?;
        list.get(start + option.len()..)
    }

    pub(crate) fn select_type(&self) -> &str {
        let default =
            if self.version.defaults_to_cons_tres() { "select/cons_tres" } else { "select/linear" };
        self.value("SelectType").unwrap_or(default)
    }

    /// Whether a list of plugins has `name`, with or without its kind.
    pub(crate) fn loads(&self, key: &str, name: &str) -> bool {
        let mut plugins = self.value(key).unwrap_or_default().split(',');
        plugins.any(|plugin| plugin.rsplit('/').next() == Some(name))
    }

    pub(crate) fn uses_multifactor(&self) -> bool {
        let set = self.value("PriorityType").map(|plugin| plugin.ends_with("multifactor"));
        set.unwrap_or(self.version.defaults_to_multifactor())
    }

    pub(crate) fn gres_types(&self) -> impl Iterator<Item = &str> {
        self.value("GresTypes").unwrap_or_default().split(',').filter(|name| !name.is_empty())
    }

    pub(crate) fn enables_gres(&self, name: &str) -> bool {
        self.gres_types().any(|known| known == name)
    }

    pub fn node_lines(&self) -> &[NodeLine] {
        &self.node_lines
    }

    pub fn partitions(&self) -> &[Partition] {
        &self.partitions
    }

    /// The node that a slurmd on `host_name` takes itself for: it tries its short name, its full
    /// name and then `localhost` against each `NodeHostname`, which defaults to the `NodeName`.
    pub fn node(&self, host_name: &str) -> Option<Node<'_>> {
        let short = host_name.split('.').next().filter(|short| *short != host_name);
        short.into_iter().chain([host_name, "localhost"]).find_map(|host| {
            let mut lines = self.node_lines.iter();
            lines.find_map(|line| Some(Node { config: self, line, name: line.node_on(host)? }))
        })
    }

    /// The node with this `NodeName`.
    pub fn node_named(&self, name: &str) -> Option<Node<'_>> {
        let line = self.node_lines.iter().find(|line| line.names().contains(name))?;
        Some(Node { config: self, line, name: name.into() })
    }

    /// The name and text of slurm.conf, then of each file that it includes.
    pub fn sources(&self) -> impl Iterator<Item = (&str, &str)> {
        self.sources.iter().map(|source| (source.name.as_str(), source.text.as_str()))
    }

    /// What every Slurm program trips over as it reads slurm.conf.
    pub fn parser_problems(&self) -> &[Diagnostic] {
        &self.parser_problems
    }

    /// What only the daemons trip over, as they start.
    pub fn daemon_problems(&self) -> &[Diagnostic] {
        &self.daemon_problems
    }

    /// Both kinds. An error among them means that Slurm won't run on this config.
    pub fn problems(&self) -> impl Iterator<Item = &Diagnostic> {
        self.parser_problems.iter().chain(&self.daemon_problems)
    }
}

/// Removes what a `DEFAULT` line may not set, and says so.
fn take_addresses(defaults: &mut Record) -> Vec<Diagnostic> {
    let is_address =
        |entry: &mut Entry| ["NodeHostname", "NodeAddr", "BcastAddr"].contains(&entry.key);
    let refuse = |entry: Entry| {
        entry.error(Code::BadDefault, format!("{} can't be set on NodeName=DEFAULT", entry.key))
    };
    defaults.own.extract_if(.., is_address).map(refuse).collect()
}
