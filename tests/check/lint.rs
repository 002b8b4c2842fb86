//! `config lint`, and `config pack`'s use of it.

use crate::support::Cluster;

const DEFAULTS: &str = "NodeName=DEFAULT State=CLOUD Sockets=1 ThreadsPerCore=2";
/// With what cloud nodes need in order to start.
const PARTITION: &str = "ResumeProgram=/bin/true\nSuspendProgram=/bin/true\nSuspendTime=300\n\
                         PartitionName=p Nodes=ALL Default=YES";
const C2: &str = "--machine-type: c2-standard-4\n";
const T4: &str = "--machine-type: n1-custom-4-6144\n--accelerator: type=nvidia-tesla-t4,count=1\n";

fn class(keys: &str, flags: &str) -> Cluster {
    let lines = format!("{DEFAULTS}\nNodeName=xc-node-a-[1-24] {keys}\n{PARTITION}");
    Cluster::new(&lines).with("nodeclass/a.gclass", flags)
}

#[test]
fn lines_that_fit_their_classes_pass() {
    let cases = [
        ("CoresPerSocket=2 RealMemory=16000 Gres=gcecpu:c2:no_consume", C2),
        ("CoresPerSocket=2 RealMemory=5960 Gres=cuda:t4:1", T4),
        ("CoresPerSocket=5 RealMemory=15000", "--machine-type: n2-custom-10-15360"),
        ("Sockets=2 CoresPerSocket=16 RealMemory=254064", "--machine-type: n2-standard-64"),
        ("CoresPerSocket=2 RealMemory=15800 Gres=cuda:l4:1", "--machine-type: g2-standard-4"),
        (
            "CoresPerSocket=2 ThreadsPerCore=1 RealMemory=15800",
            &format!("{C2}--threads-per-core: 1"),
        ),
    ];
    for (keys, flags) in cases {
        assert_eq!(class(keys, flags).lint("24.11").findings(), [""; 0], "{keys}");
    }
}

#[test]
fn a_class_that_no_node_uses_is_read_too() {
    let cluster = class("CoresPerSocket=2 RealMemory=16000", C2);
    let lint = cluster.with("nodeclass/spare.gclass", "--machine-typ: x").lint("24.11");
    assert_eq!(lint.findings(), ["error class-flag-unknown"]);
}

#[test]
fn mistakes_are_caught_before_a_vm_is_paid_for() {
    let cases = [
        ("CoresPerSocket=4 RealMemory=16000", C2, "error cpus-low"),
        ("CoresPerSocket=1 RealMemory=16000", C2, "warning cpus-unused"),
        ("CoresPerSocket=2 RealMemory=32000", C2, "error memory-low"),
        ("CoresPerSocket=2 RealMemory=16384 State=UNKNOWN", C2, "error memory-low"),
        ("CoresPerSocket=2 RealMemory=16240", C2, "warning memory-overcommitted"),
        ("CoresPerSocket=2 RealMemory=5960", C2, "warning memory-unused"),
        ("CoresPerSocket=2 RealMemory=16000 Gres=cuda:t4:1", C2, "error gpu-missing"),
        ("CoresPerSocket=2 RealMemory=5960 Gres=cuda:l4:1", T4, "warning gpu-model"),
        ("CoresPerSocket=2 RealMemory=5960", T4, "warning gpu-unused"),
        ("CoresPerSocket=2 RealMemory=5960 Gres=gpu:t4:1", T4, "error gres-low"),
        ("CoresPerSocket=2 RealMemory=16000 Gres=disk:1", C2, "error gres-not-enabled"),
        ("CoresPerSocket=2 RealMemory=16G", C2, "error bad-value"),
        ("CoresPerSocket=9", "--machine-type: e2-custom-small-2048", "note class-size-unknown"),
        (
            "CoresPerSocket=4 ThreadsPerCore=1 RealMemory=16000",
            "--machine-type: t2a-standard-4",
            "warning class-architecture",
        ),
        ("CoresPerSocket=2", "--preemptible: no", "warning class-value"),
        ("CoresPerSocket=2", "machine-type = c2-standard-4", "error class-syntax"),
    ];
    for (keys, flags, finding) in cases {
        assert_eq!(class(keys, flags).lint("24.11").findings(), [finding], "{keys}");
    }
}

#[test]
fn names_are_compared_across_lines_and_files() {
    let lines = "NodeName=n[08-12]\nInclude more.conf\nNodeSet=big Nodes=n08\n\
                 PartitionName=DEFAULT Nodes=big,n[08-19]\nPartitionName=p Default=YES\nPartitionName=q Nodes=n[8-9]";
    let report = Cluster::new(lines).with("more.conf", "NodeName=n1[2-9]\n").lint("24.11");
    assert_eq!(report.findings().len(), 2);
    report.has("duplicate-node", "more.conf:1", "n12").has(
        "partition-unknown-node",
        "slurm.conf:9",
        "n8",
    );
}

#[test]
fn a_config_of_2020_gets_each_change_that_it_needs() {
    let lines = "FastSchedule=1\nSelectType=select/cons_res\nCommunicationParameters=NoAddrCache\n\
                 RoutePlugin=route/default\nPrivateData=cloud\nResumeProgram=$SBIN/resume.sh\n\
                 UnkillableStepTimeout=15\nNodeName=n1\nPartitionName=p Nodes=n1 Default=YES";
    let cluster = Cluster::new(lines).with("cgroup.conf", "CgroupAutomount=no\nTaskAffinity=no\n");
    cluster
        .lint("24.11")
        .has("option-obsolete", "slurm.conf:4", "FastSchedule")
        .has("option-dropped", "slurm.conf:5", "use select/cons_tres")
        .has("option-obsolete", "slurm.conf:6", "NoAddrCache")
        .has("option-obsolete", "slurm.conf:7", "RoutePlugin")
        .has("option-obsolete", "slurm.conf:8", "PrivateData")
        .has("timeout-too-short", "slurm.conf:10", "at least 50")
        .has("placeholder", "slurm.conf:9", "$SBIN")
        .has("option-obsolete", "cgroup.conf:1", "CgroupAutomount")
        .has("option-dropped", "cgroup.conf:2", "TaskAffinity");
    let older = ["error option-dropped", "warning option-obsolete", "warning placeholder"];
    assert_eq!(cluster.lint("22.05").findings(), older);
}

#[test]
fn an_include_outside_the_folder_is_left_to_the_cluster() {
    let cluster = Cluster::new("Include /nonexistent/nodes.conf\nPartitionName=p Nodes=n1");
    assert_eq!(cluster.lint("24.11").findings(), ["warning include-outside"]);
}

#[test]
fn pack_refuses_errors_unless_told_not_to_lint() {
    let cluster = Cluster::new("SelectType=select/cons_res\nNodeName=n1\nPartitionName=p Nodes=n1");
    let refused = cluster.run(&["config", "pack", "."]);
    assert_eq!((refused.status.code(), refused.stdout.len()), (Some(78), 0));
    assert!(String::from_utf8_lossy(&refused.stderr).contains("slurm.conf:4"));

    for flags in [&["--no-lint"][..], &["--slurm-version", "22.05"]] {
        let packed = cluster.run(&[&["config", "pack", "."], flags].concat());
        assert!(packed.status.success() && !packed.stdout.is_empty());
    }
}

#[test]
fn pack_keeps_warnings_out_of_the_bundle() {
    let cluster = Cluster::new("FastSchedule=1");
    let linted = cluster.run(&["config", "pack", "."]);
    assert!(
        linted.status.success() && String::from_utf8_lossy(&linted.stderr).contains("FastSchedule")
    );
    assert_eq!(linted.stdout, cluster.run(&["config", "pack", ".", "--no-lint"]).stdout);
}

#[test]
fn a_partition_may_not_outlast_its_vms() {
    for (max_time, flags, is_warned) in [
        ("", "--preemptible:", true),
        ("MaxTime=2-0", "--preemptible:", true),
        ("MaxTime=12:00:00", "--preemptible:", false),
        ("MaxTime=12:00:00", "--max-run-duration: 6h", true),
        ("", "--provisioning-model: SPOT", false),
    ] {
        let node = "NodeName=xc-node-a-1 CoresPerSocket=2 RealMemory=16000";
        let lines = format!("{DEFAULTS}\n{node}\n{PARTITION} {max_time}");
        let cluster = Cluster::new(&lines).with("nodeclass/a.gclass", format!("{C2}{flags}\n"));
        let expected = Vec::from_iter(is_warned.then_some("warning max-time-exceeds-life"));
        assert_eq!(cluster.lint("24.11").findings(), expected, "{max_time} {flags}");
    }
}
