//! `probe`, on made-up machines and on this one.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::support::*;

struct Machine(tempfile::TempDir);

impl Machine {
    /// CPUs are numbered as on GCE: every core's first thread, then every second one.
    fn new(sockets: u32, cores: u32, threads: u32, online: &str) -> Self {
        let machine = Self(tempfile::tempdir().unwrap());
        machine.write("proc/meminfo", "MemTotal:       16426476 kB\nMemFree: 1 kB\n");
        machine.write("sys/devices/system/cpu/online", online);
        let all_cores = sockets * cores;
        for cpu in 0..all_cores * threads {
            let (core, folder) =
                (cpu % all_cores, format!("sys/devices/system/cpu/cpu{cpu}/topology"));
            let siblings: Vec<_> =
                (0..threads).map(|thread| (core + thread * all_cores).to_string()).collect();
            machine.write(&format!("{folder}/physical_package_id"), &(core / cores).to_string());
            machine.write(&format!("{folder}/thread_siblings_list"), &siblings.join(","));
        }
        machine
    }

    fn write(&self, path: &str, text: &str) {
        let path = self.0.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, format!("{text}\n")).unwrap();
    }

    fn add_pci(&self, address: &str, [vendor, device, class]: [&str; 3]) {
        for (name, value) in [("vendor", vendor), ("device", device), ("class", class)] {
            self.write(&format!("sys/bus/pci/devices/{address}/{name}"), value);
        }
    }

    fn probe(&self) -> Ran {
        run(agent().args(["probe", "--json", "--sysroot"]).arg(self.0.path()))
    }
}

fn shape(probe: &Value) -> [u64; 4] {
    ["cpus", "sockets", "cores_per_socket", "threads_per_core"]
        .map(|key| probe[key].as_u64().unwrap())
}

#[test]
fn the_shape_counts_only_online_cpus() {
    for (machine, expected) in [
        (Machine::new(2, 4, 2, "0-15"), [16, 2, 4, 2]),
        (Machine::new(1, 4, 1, "0-3"), [4, 1, 4, 1]),
        (Machine::new(1, 4, 2, "0-3"), [4, 1, 4, 1]),
        (Machine::new(2, 2, 2, "0-1,4-5"), [4, 1, 2, 2]),
        (Machine::new(1, 1, 1, "0"), [1, 1, 1, 1]),
    ] {
        let probe = machine.probe().succeeds().json();
        assert_eq!(
            (shape(&probe), &probe["memory_mib"], &probe["format"]),
            (expected, &json!(16041), &json!(1))
        );
    }
}

#[test]
fn gpus_are_counted_without_a_driver_and_switches_are_not() {
    let machine = Machine::new(1, 1, 1, "0");
    machine.add_pci("0000:00:03.0", ["0x1ae0", "0xa002", "0x030000"]);
    machine.add_pci("0000:00:04.0", ["0x10de", "0x2330", "0x030200"]);
    machine.add_pci("0000:00:05.0", ["0x10de", "0x27b8", "0x030200"]);
    machine.add_pci("0000:00:06.0", ["0x10de", "0x22a3", "0x068000"]);
    machine.write(
        "proc/driver/nvidia/gpus/0000:00:04.0/information",
        "Model: \t\t NVIDIA H100 Mega\nBus Location: \t 0000:00:04.0\nDevice Minor: \t 3",
    );
    machine.write("sys/module/nvidia/version", "550.163.01");
    for name in ["nvidia3", "nvidiactl", "nvidia-uvm"] {
        machine.write(&format!("dev/{name}"), "");
    }
    assert_eq!(
        machine.probe().succeeds().json()["gpus"],
        json!([
            {"pci_address": "0000:00:04.0", "pci_id": "10de:2330", "model": "NVIDIA H100 Mega",
             "driver": "nvidia", "driver_version": "550.163.01", "device_file": "/dev/nvidia3"},
            {"pci_address": "0000:00:05.0", "pci_id": "10de:27b8", "model": "NVIDIA L4",
             "driver": null, "driver_version": null, "device_file": null},
        ])
    );
}

#[test]
fn a_broken_file_is_named() {
    for online in ["", "3-1", "0-4294967295", "x"] {
        Machine::new(1, 1, 1, online).probe().fails(1, "cpu/online");
    }
    let machine = Machine::new(1, 1, 1, "0");
    machine.write("proc/meminfo", "MemTotal: lots");
    machine.probe().fails(1, "meminfo");
}

#[test]
fn this_machine_agrees_with_getconf() {
    let getconf =
        |name| shell(Path::new("/"), &format!("getconf {name}")).trim().parse::<u64>().unwrap();
    let probe = run(agent().args(["probe", "--json"])).succeeds().json();
    assert_eq!(probe["cpus"], getconf("_NPROCESSORS_ONLN"));
    let mib = (getconf("_PHYS_PAGES") * getconf("PAGESIZE")) >> 20;
    assert!(probe["memory_mib"].as_u64().unwrap().abs_diff(mib) <= 1);
}
