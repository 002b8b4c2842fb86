//! What Slurm accepts and the user must hear, and the suggested lines.

use serde_json::json;

use crate::support::{C2_KEYS, Cluster};

const NONE: [&str; 0] = [];

#[test]
fn a_correct_config_gives_nothing_to_hear() {
    let tagged = Cluster::n1("Gres=gcecpu:n2:no_consume State=CLOUD");
    let counted = Cluster::n1("Gres=cuda:p100:1").with_gpus("gpu:tesla_p100-pcie-16gb:1");
    let listed = Cluster::n1("Gres=gpu:t4:2")
        .with("gres.conf", "Name=gpu Type=t4 File=/dev/nvidia[0-1]")
        .with_gpus("gpu:tesla_t4:2");
    for cluster in [tagged, counted, listed, Cluster::n1("RealMemory=16000")] {
        let report = cluster.check("n1");
        assert_eq!(report.findings(), NONE);
        assert_eq!(report.0["suggestion"], json!({"slurm_conf": null, "gres_conf": null}));
    }
}

#[test]
fn absent_gpus_are_unfit_under_any_name() {
    for gres in ["cuda:p100:1", "cuda", "v100:2", "accel:t4:1", "nvidia_card:1"] {
        let name = gres.split(':').next().unwrap();
        let lines = format!("NodeName=n1 {C2_KEYS} Gres={gres}\nGresTypes={name}");
        let report = Cluster::new(&lines).check("n1");
        assert_eq!(
            (report.slurm(), report.findings()),
            ("accepts", vec!["error gpu-missing".into()])
        );
    }
}

#[test]
fn too_few_gpus_are_unfit() {
    let report = Cluster::n1("Gres=cuda:t4:2,gcecpu:n1:no_consume").with_gpus("gpu:1").check("n1");
    report.has("gpu-missing", "slurm.conf:4", "has 1 GPU");
    let line = format!("NodeName=n1 {C2_KEYS} Gres=cuda:t4:1,gcecpu:n1:no_consume");
    assert_eq!(report.0["suggestion"], json!({"slurm_conf": line, "gres_conf": null}));
}

#[test]
fn a_gpu_without_a_driver_is_unfit_and_no_line_mends_it() {
    let hardware = json!({
        "format": 1, "memory_mib": 16041, "cpus": 4, "sockets": 1, "cores_per_socket": 2,
        "threads_per_core": 2, "gpus": [{"pci_id": "10de:1eb8", "driver": "nouveau"}],
    });
    let report = Cluster::n1("Gres=cuda:1").with("hardware", hardware.to_string()).check("n1");
    report.has("gpu-no-driver", "slurm.conf:4", "nouveau");
    assert_eq!((&report.0["fit"], report.suggestion("slurm_conf")), (&json!(false), None));
}

#[test]
fn a_gpu_without_a_driver_is_never_offered() {
    let hardware = json!({
        "format": 1, "memory_mib": 16041, "cpus": 4, "sockets": 1, "cores_per_socket": 2,
        "threads_per_core": 2, "gpus": [{"pci_id": "10de:1eb8"}],
    });
    let report = Cluster::n1("").with("hardware", hardware.to_string()).check("n1");
    assert_eq!(report.findings(), ["warning gpu-unused"]);
    let line = format!("NodeName=n1 {C2_KEYS}");
    assert_eq!(report.0["suggestion"], json!({"slurm_conf": line, "gres_conf": null}));
}

#[test]
fn each_mismatch_is_one_warning() {
    let cases = [
        (Cluster::n1("Gres=cuda:p100:1").with_gpus("gpu:tesla_t4:1"), "gpu-model", "tesla_t4"),
        (Cluster::n1("Gres=cuda:1").with_gpus("gpu:2"), "gpu-unused", "2 GPUs"),
        (Cluster::n1("").with_gpus("gpu:1"), "gpu-unused", "1 GPU"),
        (Cluster::n1("RealMemory=8000"), "memory-unused", "8000 of the 16041"),
        (Cluster::n1("RealMemory=16240 State=CLOUD"), "memory-overcommitted", "16041"),
        (Cluster::n1("RealMemory=16041"), "memory-no-headroom", "headroom"),
        (Cluster::n1("CPUs=3"), "cpus-replaced", "CPUs=3 with 4"),
        (Cluster::new("NodeName=n1 CPUs=4 RealMemory=15880"), "cpu-shape", "Sockets=4"),
        (Cluster::n1("Gres=scratch:1"), "gres-not-enabled", "GresTypes"),
    ];
    for (cluster, code, text) in cases {
        let report = cluster.check("n1");
        assert_eq!(
            (report.slurm(), report.findings()),
            ("accepts", vec![format!("warning {code}")])
        );
        report.has(code, "slurm.conf:4", text);
    }
}

#[test]
fn one_cpu_on_two_threads_explains_the_refused_job() {
    let hardware = "CPUs=2 SocketsPerBoard=1 CoresPerSocket=1 ThreadsPerCore=2 RealMemory=7956";
    let cluster =
        Cluster::new("NodeName=n[0-9999] CPUs=1 RealMemory=7552").with("hardware", hardware);
    let report = cluster.check("n1");
    assert_eq!(report.findings(), ["warning cpus-unused"]);
    report.has("cpus-unused", "slurm.conf:4", "--cpus-per-task=2 is refused");
}

#[test]
fn scheduling_whole_cores_on_purpose_is_only_a_note() {
    assert_eq!(Cluster::n1("CPUs=2").check("n1").findings(), ["note cpus-are-cores"]);
}

#[test]
fn the_suggestion_keeps_other_keys_and_outranks_defaults() {
    let lines = "NodeName=DEFAULT CPUs=16 SocketsPerBoard=2 Gres=cuda:1\n\
                 nodename=n[1-4] weight=5 RealMemory=16G Reason=\"rack \\#2\" State=CLOUD";
    let expected = "nodename=n[1-4] CPUs=4 SocketsPerBoard=1 CoresPerSocket=2 ThreadsPerCore=2 \
                    RealMemory=15880 Gres=\"\" weight=5 Reason=\"rack \\#2\" State=CLOUD";
    assert_eq!(Cluster::new(lines).check("n1").suggestion("slurm_conf"), Some(expected));
    let mended = format!("{}\n{expected}", lines.lines().next().unwrap());
    assert_eq!(Cluster::new(&mended).check("n1").findings(), NONE);
}

#[test]
fn a_gpu_gets_its_line_in_gres_conf() {
    let cluster = Cluster::n1("Gres=gpu:p100:8").with_gpus("gpu:tesla_t4:2");
    let report = cluster.check("n1");
    let line = format!("NodeName=n1 {C2_KEYS} Gres=gpu:t4:2");
    let gres = "NodeName=n1 Name=gpu Type=t4 File=/dev/nvidia[0-1]";
    assert_eq!(report.0["suggestion"], json!({"slurm_conf": line, "gres_conf": gres}));
}

#[test]
fn an_unlisted_host_gets_a_line() {
    let report = Cluster::n1("").check("n2.example.internal");
    assert_eq!(report.findings(), ["error node-not-listed"]);
    assert_eq!(report.suggestion("slurm_conf").unwrap(), format!("NodeName=n2 {C2_KEYS}"));
}
