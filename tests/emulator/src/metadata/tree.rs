//! The metadata tree of one VM, and its three spellings: JSON, text and listings.

use std::net::{IpAddr, Ipv4Addr};

use serde_json::{Value, json};

use super::{TEXT, guest, not_found};
use crate::cloud::{Cloud, PROJECT, PROJECT_NUMBER};
use crate::http::{Answer, Reply, Request};
use crate::machines::Machine;
use crate::vm::Disk;

/// Directories whose keys are the user's, and so keep their spelling.
const VERBATIM: [&str; 3] = ["attributes", "guest-attributes", "service-accounts"];
/// Arrays and objects that are leaves.
const COMPOUND: [&str; 5] = ["tags", "scopes", "aliases", "dns-servers", "upcoming-maintenance"];

pub fn read(cloud: &Cloud, request: &Request, vm: &str, path: &[&str]) -> Answer {
    let root = document(cloud, cloud.machines.get(vm).ok_or_else(not_found)?);
    let (path, slash) = path.strip_suffix(&[""]).map_or((path, false), |path| (path, true));
    let (mut node, mut name) = (&root, "");
    for segment in path {
        let mut children = children(node, name).into_iter();
        node = children.find(|(child, _)| child == segment).ok_or_else(not_found)?.1;
        name = segment;
    }
    let as_json = |default| request.param("alt").map_or(default, |alt| alt == "json");
    let json = || Reply::new(200, "application/json", node.to_string());
    let text = |body| Reply::new(200, TEXT, body);
    match (is_directory(node, name), slash) {
        (false, true) => Err(not_found()),
        (false, false) if as_json(name == "tags" || node.is_object()) => Ok(json()),
        (false, false) => Ok(text(leaf_text(node))),
        (true, false) => {
            let (path, query) =
                request.target.split_at(request.target.find('?').unwrap_or(request.target.len()));
            let host = request.header("host").unwrap_or_default();
            Err(Reply::new(301, TEXT, format!("{path}/\n"))
                .with("location", format!("http://{host}{path}/{query}")))
        }
        (true, true) if request.flag("recursive") && as_json(true) => Ok(json()),
        (true, true) if request.flag("recursive") => Ok(text(flatten(node, name, ""))),
        (true, true) => {
            let entry = |(child, node): (String, &Value)| match is_directory(node, &child) {
                true => child + "/",
                false => child,
            };
            let listing = children(node, name).into_iter().map(entry).collect::<Value>();
            Ok(if as_json(false) {
                Reply::new(200, "application/json", listing.to_string())
            } else {
                text(leaf_text(&listing))
            })
        }
    }
}

fn is_directory(node: &Value, name: &str) -> bool {
    (node.is_object() || node.is_array()) && !COMPOUND.contains(&name)
}

/// The entries of the directory `name`, as URLs spell them.
fn children<'a>(node: &'a Value, name: &str) -> Vec<(String, &'a Value)> {
    let spell = |key: &String| if VERBATIM.contains(&name) { key.clone() } else { kebab_case(key) };
    match node {
        _ if !is_directory(node, name) => Vec::new(),
        Value::Array(items) => {
            items.iter().enumerate().map(|(i, item)| (i.to_string(), item)).collect()
        }
        _ => {
            node.as_object().into_iter().flatten().map(|(key, value)| (spell(key), value)).collect()
        }
    }
}

fn leaf_text(node: &Value) -> String {
    match node {
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(|item| leaf_text(item) + "\n").collect(),
        other => other.to_string(),
    }
}

fn flatten(node: &Value, name: &str, prefix: &str) -> String {
    let lines = |(child, node): (String, &Value)| match is_directory(node, &child) {
        true => flatten(node, &child, &format!("{prefix}{child}/")),
        false => format!("{prefix}{child} {}\n", leaf_text(node).trim_end()),
    };
    children(node, name).into_iter().map(lines).collect()
}

fn kebab_case(key: &str) -> String {
    let spell =
        |c: char| c.is_ascii_uppercase().then_some('-').into_iter().chain([c.to_ascii_lowercase()]);
    key.chars().flat_map(spell).collect()
}

fn camel_case(segment: &str) -> String {
    let capitalise = |(index, word): (usize, &str)| match word.split_at_checked(1) {
        Some((first, rest)) if index > 0 => first.to_uppercase() + rest,
        _ => word.to_owned(),
    };
    segment.split('-').enumerate().map(capitalise).collect()
}

/// Sets or, given null, removes the key at a URL path.
fn overlay(node: &mut Value, name: &str, path: &str, value: &Value) {
    let (segment, rest) = path.split_once('/').map_or((path, None), |(a, b)| (a, Some(b)));
    let key = if VERBATIM.contains(&name) { segment.to_owned() } else { camel_case(segment) };
    let child = match node {
        Value::Object(map) if rest.is_none() && value.is_null() => return drop(map.remove(&key)),
        Value::Object(map) => Some(map.entry(key).or_insert(json!({}))),
        other => segment.parse().ok().and_then(|index: usize| other.get_mut(index)),
    };
    match (child, rest) {
        (Some(child), Some(rest)) => overlay(child, segment, rest, value),
        (Some(child), None) => *child = value.clone(),
        (None, _) => {}
    }
}

fn document(cloud: &Cloud, machine: &Machine) -> Value {
    let vm = &machine.spec;
    let flag = |on| if on { "TRUE" } else { "FALSE" };
    let disk = |(index, disk): (usize, &Disk)| json!({"deviceName": disk.device_name, "index": index, "interface": disk.interface, "mode": disk.mode, "type": disk.kind});
    let disks: Value = machine.disks().enumerate().map(disk).collect();
    let mut accounts = json!({});
    if let Some(email) = &vm.service_account {
        accounts["default"] = json!({"aliases": ["default"], "email": email, "scopes": vm.scopes});
        accounts[email] = accounts["default"].clone();
    }
    let mut instance = json!({
        "attributes": vm.attributes,
        "cpuPlatform": "Intel Cascade Lake",
        "description": "",
        "disks": disks,
        "guestAttributes": if cloud.options.guest_attributes_in_tree { guest::tree(machine) } else { json!({}) },
        "hostname": format!("{}.{}.c.{PROJECT}.internal", vm.name, vm.zone),
        "id": machine.id,
        "image": vm.image,
        "licenses": [{"id": "1234567890123456789"}],
        "machineType": format!("projects/{PROJECT_NUMBER}/machineTypes/{}", vm.machine_type),
        "maintenanceEvent": "NONE",
        "name": vm.name,
        "networkInterfaces": [network_interface(cloud, machine)],
        "preempted": "FALSE",
        "remainingCpuTime": -1,
        "scheduling": {
            "automaticRestart": flag(!vm.is_preemptible()),
            "onHostMaintenance": if vm.is_preemptible() { "TERMINATE" } else { "MIGRATE" },
            "preemptible": flag(vm.is_preemptible()),
        },
        "serviceAccounts": accounts,
        "tags": vm.tags,
        "virtualClock": {"driftToken": "0"},
        "zone": format!("projects/{PROJECT_NUMBER}/zones/{}", vm.zone),
    });
    for (path, value) in &machine.leaves {
        overlay(&mut instance, "instance", path, value);
    }
    json!({
        "instance": instance,
        "oslogin": {"authenticate": {"sessions": {}}},
        "project": {"attributes": cloud.project_attributes(), "numericProjectId": PROJECT_NUMBER, "projectId": PROJECT},
        "universe": {"universeDomain": "googleapis.com"},
    })
}

fn network_interface(cloud: &Cloud, machine: &Machine) -> Value {
    let ip = match machine.ip {
        IpAddr::V4(ip) => ip,
        IpAddr::V6(_) => Ipv4Addr::UNSPECIFIED,
    };
    let mask = machine.spec.subnet_mask.parse().unwrap_or(Ipv4Addr::BROADCAST);
    let gateway = (ip & mask) | Ipv4Addr::from_bits(1);
    let [a, b, c, d] = ip.octets();
    let empty = cloud.options.empty_access_config.then(String::new);
    let external = machine.external_ip().map(|ip| ip.to_string()).or(empty);
    let access = external.map(|ip| json!({"externalIp": ip, "type": "ONE_TO_ONE_NAT"}));
    json!({
        "accessConfigs": Vec::from_iter(access),
        "dnsServers": [gateway],
        "forwardedIps": [],
        "gateway": gateway,
        "ip": machine.ip,
        "ipAliases": [],
        "mac": format!("42:01:{a:02x}:{b:02x}:{c:02x}:{d:02x}"),
        "mtu": 1460,
        "network": format!("projects/{PROJECT_NUMBER}/networks/cluster"),
        "subnetmask": machine.spec.subnet_mask,
        "targetInstanceIps": [],
    })
}
