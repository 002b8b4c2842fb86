//! Where a config's daemons listen.

use super::Config;
use super::node::NodeLine;
use crate::slurm::hostlist::Hostlist;

const SLURMCTLD_PORT: u16 = 6817;
const SLURMD_PORT: u16 = 6818;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Daemon {
    /// A controller's host name without its domain, or a node's name.
    pub name: String,
    pub address: String,
    pub port: u16,
}

impl Config {
    /// The primary first, then its backups.
    pub fn controllers(&self) -> Vec<Daemon> {
        let port = self.port("SlurmctldPort").unwrap_or(SLURMCTLD_PORT);
        let listed = self.values("SlurmctldHost").map(|host| {
            host.split_once('(')
                .map_or((host, host), |(name, rest)| (name, rest.trim_end_matches(')')))
        });
        let obsolete = self
            .value("ControlMachine")
            .map(|name| (name, self.value("ControlAddr").unwrap_or(name)));
        let daemon = |(name, address): (&str, &str)| Daemon {
            name: name.split('.').next().unwrap_or(name).into(),
            address: address.into(),
            port,
        };
        listed.chain(obsolete).map(daemon).collect()
    }

    /// Every node's slurmd, in the order of the config.
    pub fn slurmds(&self) -> impl Iterator<Item = Daemon> {
        self.node_lines().iter().flat_map(|line| self.slurmds_of(line))
    }

    fn slurmds_of(&self, line: &NodeLine) -> impl Iterator<Item = Daemon> {
        let list = |text: &str| Hostlist::parse(text, self.version()).ok();
        let addresses = line.value("NodeAddr").or(line.value("NodeHostname")).and_then(list);
        let ports = line
            .value("Port")
            .and_then(|ports| list(&format!("[{}]", ports.trim_matches(['[', ']']))));
        let default_port = self.port("SlurmdPort").unwrap_or(SLURMD_PORT);
        (0..).zip(line.names().names()).map(move |(position, name)| {
            // A list has one entry for each node, or one for all.
            let entry = |list: &Hostlist| list.nth(position).or_else(|| list.nth(0));
            let port = ports.as_ref().and_then(entry).and_then(|port| port.parse().ok());
            let address = addresses.as_ref().and_then(entry).unwrap_or_else(|| name.clone());
            Daemon { name, address, port: port.unwrap_or(default_port) }
        })
    }

    pub fn node_count(&self) -> u64 {
        self.node_lines().iter().fold(0, |count, line| count.saturating_add(line.names().len()))
    }

    /// How many nodes the config declares before the one with this `NodeName`.
    pub fn node_position(&self, name: &str) -> Option<u64> {
        let mut before = 0_u64;
        for line in self.node_lines() {
            if let Some(position) = line.names().position(name) {
                return Some(before.saturating_add(position));
            }
            before = before.saturating_add(line.names().len());
        }
        None
    }

    /// The first port of a range.
    fn port(&self, key: &str) -> Option<u16> {
        self.value(key)?.split('-').next()?.parse().ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn config(lines: &str) -> Config {
        let no_files = |_: &std::path::Path| Err(std::io::ErrorKind::NotFound.into());
        Config::parse("slurm.conf", lines.into(), "24.11".parse().unwrap(), &no_files)
    }

    fn shown(daemons: impl IntoIterator<Item = Daemon>) -> Vec<String> {
        daemons.into_iter().map(|d| format!("{} {}:{}", d.name, d.address, d.port)).collect()
    }

    #[test]
    fn a_controller_has_a_short_name_and_an_address() {
        let both =
            config("SlurmctldHost=a.z.internal\nSlurmctldHost=b(10.0.0.2)\nSlurmctldPort=7-9\n");
        assert_eq!(shown(both.controllers()), ["a a.z.internal:7", "b 10.0.0.2:7"]);
        assert_eq!(shown(config("ControlMachine=a\nControlAddr=b\n").controllers()), ["a b:6817"]);
    }

    #[test]
    fn nodes_pair_with_their_addresses_and_ports() {
        let config = config(
            "NodeName=a[1-2] NodeAddr=h Port=[1-2]\nNodeName=b[1-2] NodeHostname=x,y\nNodeName=c\n",
        );
        assert_eq!(
            shown(config.slurmds()),
            ["a1 h:1", "a2 h:2", "b1 x:6818", "b2 y:6818", "c c:6818"]
        );
        assert_eq!((config.node_count(), config.node_position("b2")), (5, Some(3)));
    }
}
