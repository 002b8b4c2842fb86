//! `network`: a range that Google takes and that holds the cluster, or an existing subnet.

use std::net::Ipv4Addr;

use ipnet::Ipv4Net;
use mill_core::cluster::node_class::instance_options as option;
use mill_core::diagnostic::Code;

use super::Network;
use super::classes::Sound;
use super::reader::Section;
use crate::yaml::{self, Source};

/// The filer, the controller and the login node, and the four that Google keeps in every subnet.
const OTHER_ADDRESSES: u32 = 3 + 4;
/// No subnet may overlap these.
const PROHIBITED: [(Ipv4Addr, u8); 6] = [
    (Ipv4Addr::UNSPECIFIED, 8),
    (Ipv4Addr::LOCALHOST, 8),
    (Ipv4Addr::new(169, 254, 0, 0), 16),
    (Ipv4Addr::new(199, 36, 153, 4), 30),
    (Ipv4Addr::new(199, 36, 153, 8), 30),
    (Ipv4Addr::new(224, 0, 0, 0), 4),
];

pub fn read(source: &mut Source, top: &Section, classes: &[Sound]) -> Option<Network> {
    let section = top.section(source, "network");
    let range = section.value(source, "range", range);
    let internet = section.value(source, "internet", yaml::boolean);
    let subnet = section.value(source, "subnet", subnet).map(|subnet| subnet.value);
    let (range, is_typed) = (range?, section.node("range").is_some());

    let nodes: u32 = classes.iter().map(|class| class.class.count).sum();
    let needed = 32 - (nodes + OTHER_ADDRESSES).next_power_of_two().ilog2() as u8;
    if section.node("subnet").is_some() {
        if is_typed {
            let message = "an existing `subnet` has its own range; remove `range` or `subnet`";
            source.error(range.span, Code::ConflictingSettings, message);
        }
    } else if range.value.prefix_len() > needed {
        let largest =
            classes.iter().map(|class| &class.nodes.count).max_by_key(|count| count.value);
        let span = largest.filter(|_| !is_typed).map_or(range.span, |count| count.span);
        let message = format!(
            "{} has room for {} nodes beside the three machines and Google's four addresses, and there \
             are {nodes}; use `network: {{range: {}}}`",
            range.value,
            (1u32 << (32 - range.value.prefix_len())).saturating_sub(OTHER_ADDRESSES),
            Ipv4Net::new(range.value.addr(), needed).ok()?.trunc()
        );
        source.error(span, Code::RangeTooSmall, message);
    }
    Some(Network { range: range.value, internet: internet?.value, subnet })
}

fn range(text: &str) -> Result<Ipv4Net, String> {
    let range: Ipv4Net = text
        .parse()
        .map_err(|_| "use IPv4 addresses with a prefix length, such as 10.20.0.0/20")?;
    let mut prohibited =
        PROHIBITED.iter().flat_map(|&(address, length)| Ipv4Net::new(address, length));
    if let Some(other) = prohibited.find(|other| other.contains(&range) || range.contains(other)) {
        Err(format!(
            "Google allows no subnet that overlaps {}; use a range such as 10.20.0.0/20",
            other.trunc()
        ))
    } else if range != range.trunc() {
        Err(format!("a range starts at its first address; use {}", range.trunc()))
    } else {
        Ok(range)
    }
}

fn subnet(text: &str) -> Result<String, String> {
    let advice = "use NAME or projects/PROJECT/regions/REGION/subnetworks/NAME";
    let path = option::reference(text).map_err(|_| advice)?;
    match path.split('/').collect::<Vec<_>>()[..] {
        [name] | ["projects", _, "regions", _, "subnetworks", name]
            if option::name(name).is_ok() =>
        {
            Ok(path)
        }
        _ => Err(advice.into()),
    }
}
