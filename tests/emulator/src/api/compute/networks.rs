//! Networks, subnets, firewall rules, routers with Cloud NAT, and internal addresses.

use std::collections::HashSet;
use std::net::{IpAddr, Ipv4Addr};

use ipnet::{IpNet, Ipv4Net};
use serde_json::{Value, json};

use super::{check_name, invalid, path_of, resources};
use crate::api::Call;
use crate::cloud::Cloud;
use crate::http::{Reply, fingerprint, items, merge, str_of};
use crate::machines::Machine;

/// Google keeps this many addresses at each end of a subnet.
const RESERVED: u32 = 2;

/// Makes `resource[field]` the URL of a resource that is ready, and returns that resource.
fn resolve<'a>(
    cloud: &'a Cloud,
    resource: &mut Value,
    field: &str,
    parent: &str,
) -> Result<&'a Value, Reply> {
    let found =
        resources::ready(cloud, &path_of(resource[field].as_str().unwrap_or("default"), parent))?;
    resource[field] = found["selfLink"].clone();
    Ok(found)
}

/// As `resolve`, for a resource that becomes part of its network.
fn join_network(cloud: &mut Cloud, call: &Call, resource: &mut Value) -> Result<(), Reply> {
    resolve(cloud, resource, "network", "global/networks")?;
    let network = path_of(str_of(&resource["network"]), "global/networks");
    call.require(cloud, "compute.networks.updatePolicy", &network)
}

fn with_defaults(resource: &mut Value, mut defaults: Value) {
    merge(&mut defaults, resource.take());
    *resource = defaults;
}

pub fn prepare_network(_: &mut Cloud, _: &Call, network: &mut Value) -> Result<(), Reply> {
    if network["autoCreateSubnetworks"] != false {
        let why = "The emulator has only networks in custom subnet mode.";
        return Err(invalid(
            "resource.autoCreateSubnetworks",
            &network["autoCreateSubnetworks"],
            why,
        ));
    }
    with_defaults(network, json!({"routingConfig": {"routingMode": "REGIONAL"}, "mtu": 1460}));
    Ok(())
}

pub fn prepare_subnet(cloud: &mut Cloud, call: &Call, subnet: &mut Value) -> Result<(), Reply> {
    join_network(cloud, call, subnet)?;
    let refuse = |why: &str| invalid("resource.ipCidrRange", &subnet["ipCidrRange"], why);
    let own = range(subnet).filter(|range| range.trunc() == *range && range.prefix_len() <= 29);
    let own = own.ok_or_else(|| refuse("Must be a CIDR address range, no smaller than /29."))?;
    let overlaps = |other: &&Value| {
        other["network"] == subnet["network"]
            && range(other).is_some_and(|other| other.contains(&own) || own.contains(&other))
    };
    if let Some(other) = cloud.compute.resources.values().find(overlaps) {
        return Err(refuse(&format!(
            "It conflicts with the existing subnetwork '{}'.",
            str_of(&other["name"])
        )));
    }
    let gateway = Ipv4Addr::from_bits(own.network().to_bits() + 1);
    let defaults = json!({
        "gatewayAddress": gateway,
        "privateIpGoogleAccess": false,
        "purpose": "PRIVATE",
        "stackType": "IPV4_ONLY",
        "fingerprint": fingerprint(&own),
    });
    with_defaults(subnet, defaults);
    Ok(())
}

pub fn prepare_firewall(cloud: &mut Cloud, call: &Call, rule: &mut Value) -> Result<(), Reply> {
    join_network(cloud, call, rule)?;
    if (items(&rule["allowed"]).count() == 0) == (items(&rule["denied"]).count() == 0) {
        return Err(invalid(
            "resource.allowed",
            &rule["allowed"],
            "Exactly one of allowed and denied must be given.",
        ));
    }
    let is_range = |text: &str| text.parse::<IpNet>().is_ok() || text.parse::<IpAddr>().is_ok();
    if let Some(range) = items(&rule["sourceRanges"]).find(|range| !is_range(str_of(range))) {
        return Err(invalid("resource.sourceRanges", range, "Must be a CIDR address range."));
    }
    with_defaults(rule, json!({"direction": "INGRESS", "priority": 1000, "disabled": false}));
    Ok(())
}

pub fn prepare_router(cloud: &mut Cloud, call: &Call, router: &mut Value) -> Result<(), Reply> {
    join_network(cloud, call, router)?;
    for nat in items(&router["nats"]) {
        check_name("resource.nats.name", &nat["name"])?;
        for field in ["natIpAllocateOption", "sourceSubnetworkIpRangesToNat"] {
            if !nat[field].is_string() {
                return Err(invalid(&format!("resource.nats.{field}"), &nat[field], "Required."));
            }
        }
    }
    Ok(())
}

pub fn prepare_address(cloud: &mut Cloud, call: &Call, address: &mut Value) -> Result<(), Reply> {
    if address["addressType"] != "INTERNAL" {
        return Err(invalid(
            "resource.addressType",
            &address["addressType"],
            "The emulator has only internal addresses.",
        ));
    }
    let subnet =
        resolve(cloud, address, "subnetwork", &format!("{}/subnetworks", call.route.scope))?;
    let asked = address["address"].as_str();
    let taken: HashSet<_> = reserved(cloud, subnet).collect();
    let ip = match asked {
        Some(asked) => {
            asked.parse().ok().filter(|ip| is_usable(subnet, *ip) && !taken.contains(ip))
        }
        None => free_addresses(cloud, subnet).next(),
    };
    let ip = ip.ok_or_else(|| {
        invalid(
            "resource.address",
            &address["address"],
            "It is reserved already, or outside the subnetwork.",
        )
    })?;
    merge(address, json!({"address": ip, "status": "RESERVED"}));
    Ok(())
}

pub fn range(subnet: &Value) -> Option<Ipv4Net> {
    subnet["ipCidrRange"].as_str()?.parse().ok()
}

fn usable(subnet: &Value) -> std::ops::Range<u32> {
    range(subnet).map_or(0..0, |range| {
        range.network().to_bits() + RESERVED..range.broadcast().to_bits() - RESERVED + 1
    })
}

pub fn is_usable(subnet: &Value, ip: IpAddr) -> bool {
    matches!(ip, IpAddr::V4(ip) if usable(subnet).contains(&ip.to_bits()))
}

/// An address means something only in its subnet, since two networks may use the same range.
fn reserved<'a>(cloud: &'a Cloud, subnet: &'a Value) -> impl Iterator<Item = IpAddr> {
    let own =
        cloud.compute.resources.values().filter(|all| all["subnetwork"] == subnet["selfLink"]);
    own.filter_map(|resource| resource["address"].as_str()?.parse().ok())
}

/// The VMs in the subnet with this URL.
pub fn members<'a>(cloud: &'a Cloud, subnet: &str) -> impl Iterator<Item = &'a Machine> + use<'a> {
    let path = path_of(subnet, "subnetworks");
    cloud.machines.iter().filter(move |machine| machine.details.subnet.as_ref() == Some(&path))
}

/// Those that no VM has and nobody reserved, the lowest first.
pub fn free_addresses(cloud: &Cloud, subnet: &Value) -> impl Iterator<Item = IpAddr> + use<> {
    let members = members(cloud, str_of(&subnet["selfLink"])).map(|machine| machine.ip);
    let taken: HashSet<_> = members.chain(reserved(cloud, subnet)).collect();
    usable(subnet)
        .map(|bits| Ipv4Addr::from_bits(bits).into())
        .filter(move |ip| !taken.contains(ip))
}
