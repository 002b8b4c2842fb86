//! What check and lint say beyond a node's line: the words, the machine, and the limits.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::binary::agent;
use crate::support::{C2_KEYS, Cluster, Report};

/// `lines` start at line 4.
fn site(lines: &str) -> Cluster {
    Cluster::new(&format!(
        "{lines}\nNodeName=n[1-4] {C2_KEYS}\nPartitionName=p Nodes=ALL Default=YES"
    ))
}

fn with_script(cluster: Cluster, name: &str, text: &str) -> Cluster {
    let cluster = cluster.with(name, text);
    fs::set_permissions(cluster.0.path(name), PermissionsExt::from_mode(0o755)).unwrap();
    cluster
}

#[test]
fn what_slurm_accepts_draws_no_warning() {
    let topology = "SwitchName=a Nodes=n[1-9]\n";
    for lines in [
        "Licenses=solver=4",
        "HealthCheckProgram=/etc/slurm/absent",
        "TopologyPlugin=topology/tree",
        "DefMemPerCPU=4096\nSelectTypeParameters=CR_Core",
        "DefMemPerCPU=4096\nNodeName=big CPUs=4 RealMemory=32000",
        "SlurmdSpoolDir=/var/spool/slurm/d",
        "AuthType=auth/slurm\nCredType=cred/slurm",
    ] {
        let findings = site(lines).with("topology.conf", topology).lint("24.11").findings();
        assert!(
            findings.iter().all(|finding| finding.starts_with("note")),
            "{lines}: {findings:?}"
        );
    }
}

#[test]
fn a_script_that_cant_run_has_its_cause_named() {
    let lint = |text| with_script(site("Prolog=/etc/slurm/pre.d/*"), "pre.d/a", text).lint("24.11");
    assert_eq!(lint("#!/bin/sh\n").findings(), [""; 0]);
    for (text, cause) in
        [("true\n", "#!"), ("#!/bin/sh\r\n", "CRLF"), ("\u{feff}#!/bin/sh\n", "BOM")]
    {
        lint(text).has("script-unusable", "slurm.conf:4", cause);
    }
}

#[test]
fn a_script_that_only_fails_jobs_is_a_warning() {
    let folder = site("PrologSlurmctld=/etc/slurm").lint("24.11");
    assert_eq!(folder.findings(), ["warning script-unusable"]);

    let cluster = with_script(site("SrunProlog=/etc/slurm/a"), "a", "true\n");
    assert_eq!(cluster.lint("22.05").findings(), ["warning script-unusable"]);
    assert_eq!(cluster.lint("24.11").findings(), ["warning script-unusable"]);
}

#[test]
fn a_file_that_one_comment_hides_has_its_line_ends_named() {
    let cluster = site("").with("cgroup.conf", "# Limits\rConstrainCores=yes\r");
    cluster.lint("24.11").has("swallowed-key", "cgroup.conf:1", "CR alone");
}

#[test]
fn the_nodes_that_are_left_out_are_named() {
    let tree = site("TopologyPlugin=topology/tree").with("topology.conf", "SwitchName=a Nodes=n2");
    tree.lint("24.11").has("topology-unreachable", "slurm.conf:4", "n1,n[3-4]");

    let gpus = site("NodeName=g[08-12] Gres=gpu:1")
        .with("gres.conf", "NodeName=g08 Name=gpu File=/dev/nvidia0");
    gpus.lint("24.11").has("gres-uncovered", "slurm.conf:4", "g[09-12]");
}

#[test]
fn a_weight_for_a_tres_that_only_the_database_may_know_is_a_warning() {
    let lint = |more| {
        let lines = format!(
            "PriorityWeightTRES=GRES/gpu=8\nAccountingStorageType=accounting_storage/slurmdbd\n{more}"
        );
        site(&lines).lint("24.11").findings()
    };
    assert_eq!(lint(""), ["warning tres-untracked"]);
    assert_eq!(lint("AccountingStorageTRES=gres/gpu"), [""; 0]);
}

#[test]
fn cores_that_split_a_socket_leave_26_05_none_to_restrict() {
    let cluster = Cluster::n1("State=CLOUD Gres=gpu:1 RestrictedCoresPerGPU=1")
        .with_gpus("gpu:1")
        .with("gres.conf", "Name=gpu File=/dev/nvidia0 Cores=0");
    assert_eq!(cluster.check_as("24.11", "n1").slurm(), "accepts");
    assert_eq!(cluster.check_as("26.05", "n1").slurm(), "drains");
}

#[test]
fn slurm_26_05_is_known() {
    let cluster = site("PrologTimeout=30\nTopologyPlugin=topology/flat");
    assert_eq!(cluster.check_as("26.05", "n1").findings(), [""; 0]);
    site("FrontendName=door").lint("26.05").has("option-dropped", "slurm.conf:4", "no longer");
}

#[test]
fn on_a_machine_users_folders_and_plugins_are_looked_for() {
    let plugins = tempfile::tempdir().unwrap();
    let here = plugins.path().display();
    let missing = |lines: &str| {
        let args = ["check", "--json", "--slurm-conf", "slurm.conf", "--node", "n1"];
        let report = Report::of(&site(lines).run(&args));
        assert!(!report.findings().iter().any(|finding| finding.contains("not-in-image")));
        let is_missing = report.findings().contains(&"error not-on-machine".into());
        assert!(!is_missing || report.slurm() == "will-not-start");
        is_missing
    };
    assert!(missing("SlurmdUser=nobodyhere"));
    assert!(missing(&format!("SlurmdSpoolDir={here}/a/b")));
    assert!(!missing(&format!("SlurmdSpoolDir={here}/a")));
    // n1 is not the controller.
    assert!(!missing(&format!("StateSaveLocation={here}/a/b")));

    let own_plugin = format!("PluginDir={here}\nTaskPlugin=task/ours");
    assert!(missing(&own_plugin));
    fs::write(plugins.path().join("task_ours.so"), "").unwrap();
    assert!(!missing(&own_plugin));
}

fn lint_within(cluster: &Cluster, mib: u32) -> Report {
    let script =
        format!("ulimit -d {}; exec \"$0\" config lint . --json --slurm-version 24.11", mib * 1024);
    let mut shell = Command::new("sh");
    shell.args(["-c", &script]).arg(agent().get_program()).current_dir(cluster.0.path(""));
    Report::of(&shell.output().unwrap())
}

#[test]
fn megabytes_of_one_line_get_a_short_error() {
    let report = lint_within(&Cluster::new(&"NodeName=a\n".repeat((8 << 20) / 11)), 256);
    assert!(report.findings().contains(&"error config-too-large".into()));
    assert!(report.findings().len() < 20);
}

#[test]
fn many_lines_in_many_partitions_take_little_memory() {
    let nodes = (1..=5000).map(|n| format!("NodeName=xc-node-a-{n} {C2_KEYS}\n"));
    let partitions = (1..=500).map(|n| format!("PartitionName=p{n} Nodes=ALL Default=YES\n"));
    let cluster = Cluster::new(&nodes.chain(partitions).collect::<String>())
        .with("nodeclass/a.gclass", "--machine-type: c2-standard-4\n--max-run-duration: 6h\n");
    assert_eq!(lint_within(&cluster, 64).findings()[0], "warning max-time-exceeds-life");
}
