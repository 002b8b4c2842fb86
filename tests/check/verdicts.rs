//! What Slurm does with a node. verdicts.json holds what the real daemons of 22.05 and 24.11 did.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::{C2, C2_KEYS, Cluster, Report};

fn recorded_cases() -> Vec<Value> {
    let document: Value = serde_json::from_str(include_str!("verdicts.json")).unwrap();
    document.as_array().unwrap().clone()
}

fn replay(name: &str) {
    let cases = recorded_cases();
    let case = cases.iter().find(|case| case["name"] == name.replace('_', "-")).unwrap();
    let cluster = Cluster::recorded(case);
    for (version, real) in case["verdict"].as_object().unwrap() {
        let Report(ours) = cluster.check_as(version, case["node"].as_str().unwrap());
        assert_eq!(
            (&ours["slurm"], &ours["reason"]),
            (&real["slurm"], &real["reason"]),
            "{version}"
        );
    }
}

macro_rules! recorded {
    ($($name:ident)*) => {
        $(#[test]
        fn $name() {
            replay(stringify!($name));
        })*

        #[test]
        fn every_recorded_case_is_replayed() {
            assert_eq!(recorded_cases().len(), [$(stringify!($name)),*].len());
        }
    };
}

recorded! {
    c2_cloud_slightly_high c2_static_slightly_high c2_corrected cloud_last_accepted
    cloud_first_rejected nominal_memory_on_default memory_rounded_up half_the_vcpus
    vcpus_taken_for_cores visible_cores_limited flat_shape cpus_reset_by_sockets
    sockets_and_socketsperboard count_only_gpu_absent gpu_without_file gpu_line_for_other_nodes
    gpu_device_missing gpu_duplicate_bare_lines gpu_good memory_with_unit node_not_listed
    text_after_bracket
}

#[test]
fn the_document_has_its_released_shape() {
    let cluster = Cluster::new(
        "NodeName=n[1-8] Sockets=1 CoresPerSocket=2 ThreadsPerCore=2 RealMemory=16240",
    );
    let Report(mut verdict) = cluster.check("n1");
    assert!(verdict["findings"][0]["message"].take().is_string());
    let expected = json!({
        "node": "n1",
        "slurm": "drains",
        "reason": "Low RealMemory (reported:16041 < 100.00% of configured:16240)",
        "fit": false,
        "findings": [
            {"severity": "error", "code": "memory-low", "message": null, "file": "slurm.conf", "line": 4}
        ],
        "suggestion": {"slurm_conf": format!("NodeName=n[1-8] {C2_KEYS}"), "gres_conf": null},
    });
    assert_eq!(verdict, expected);
}

#[test]
fn reasons_join_in_slurms_order_and_overrides_waive_all_but_gres() {
    let line = "NodeName=n1 CPUs=8 RealMemory=20000 TmpDisk=501 Gres=gpu:1";
    let reason = |lines: &str| {
        let cluster = Cluster::new(lines).with("hardware", format!("{C2} TmpDisk=500"));
        cluster.check("n1").0["reason"].take()
    };
    let gres = "gres/gpu count reported lower than configured (0 < 1)";
    let rest = "Low socket*core*thread count, Low CPUs, \
                Low RealMemory (reported:16041 < 100.00% of configured:20000), Low TmpDisk";
    assert_eq!(reason(line), format!("{gres}, {rest}"));
    assert_eq!(reason(&format!("SlurmdParameters=config_overrides\n{line}")), gres);
}

#[test]
fn the_memory_percentage_can_be_set() {
    let lines = "SlurmctldParameters=cloud_dns,node_reg_mem_percent=99.5\n\
                 NodeName=n1 State=CLOUD RealMemory=16240";
    let reason = "Low RealMemory (reported:16041 < 99.50% of configured:16240)";
    assert_eq!(Cluster::new(lines).check("n1").0["reason"], reason);
}

#[test]
fn what_cant_be_known_is_unknown_and_fit() {
    let detected =
        Cluster::n1("Gres=gpu:1").with("gres.conf", "AutoDetect=nvml").with_gpus("gpu:1");
    let other_device = Cluster::n1("").with("gres.conf", "Name=gpu File=/dev/dri/card7");
    for cluster in [detected, other_device, Cluster::n1("TmpDisk=100")] {
        let report = cluster.check("n1");
        assert_eq!((report.slurm(), &report.0["fit"]), ("unknown", &json!(true)));
        assert_eq!(report.findings(), ["note cannot-predict"]);
    }
}

#[test]
fn unknown_is_unfit_when_a_finding_is_an_error() {
    let report = Cluster::n1("Gres=gpu:1").with("gres.conf", "AutoDetect=nvml").check("n1");
    assert_eq!((report.slurm(), &report.0["fit"]), ("unknown", &json!(false)));
}

#[test]
fn the_installed_version_is_used_else_the_images() {
    let cluster = Cluster::new(&format!("NodeName=n[1-2]-ib {C2_KEYS}"));
    assert_eq!(Report::of(&cluster.run_check("n1-ib", &["--json"])).slurm(), "accepts");

    let cluster = cluster.with("bin/slurmd", "#!/bin/sh\necho slurm-wlm 22.05.8\n");
    let slurmd = cluster.0.path("bin/slurmd");
    std::fs::set_permissions(slurmd, PermissionsExt::from_mode(0o755)).unwrap();
    assert_eq!(Report::of(&cluster.run_check("n1-ib", &["--json"])).slurm(), "will-not-start");
}

#[test]
fn the_probe_of_this_machine_gives_a_line_without_findings() {
    let cluster = Cluster::new("NodeName=n1 CPUs=9999");
    let args = ["check", "--json", "--slurm-conf", "slurm.conf", "--node", "n1"];
    let probed = Report::of(&cluster.run(&args));
    assert_eq!(probed.slurm(), "drains");

    let hardware = cluster.run(&["probe", "--json"]).stdout;
    let mended = Cluster::new(probed.suggestion("slurm_conf").unwrap()).with("hardware", hardware);
    assert_eq!(mended.check("n1").suggestion("slurm_conf"), None);
}

#[test]
fn a_bad_hardware_file_is_named() {
    for (text, cause) in
        [("CPUs=4", "missing"), ("{", "EOF"), (&C2.replace("=16041", "=0"), "is 0")]
    {
        let output = Cluster::n1("").with("hardware", text).run_check("n1", &["--json"]);
        let message = Report::of(&output).0["error"]["message"].to_string();
        assert!(message.contains("slurmd -C") && message.contains(cause), "{message}");
    }
}
