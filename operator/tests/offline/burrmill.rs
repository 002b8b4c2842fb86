//! `init --from-burrmill`.

use mill::cluster_file;
use serde_json::json;

use crate::support::{Scratch, assert_has};

const OLD: &str = "\
name: qa
zone: us-west1-b
backup: YES
size:
  shared_disk: 900
  filer: n2d-highmem-4
  login: e2-standard-4
  login-low: e2-small
nodes:
  DEFAULT:
    ThreadsPerCore: 2
    Weight: 5
    GCE: {boot-disk-size: 20GB}
  cpu:
    Count: 6
    CoresPerSocket: 4
    RealMemory: 32768
    Gres: gcecpu:c2:no_consume
    GCE: {machine-type: c2-standard-8, min-cpu-platform: Intel Cascade Lake, tags: fast}
  t4:
    Gres: cuda:t4:2
    GCE:
      machine-type: n1-standard-4
      accelerator: type=nvidia-tesla-t4,count=2
  // big:
    Count: 2
    GCE: {machine-type: n2-highmem-32}
partitions:
  main: {Nodes: [cpu, big], Default: YES}
  t4: {MaxTime: 4:00:00}
";
const CONVERT: &str = "init --from-burrmill old/qa.cluster.yaml --project my-project";

#[test]
fn the_cluster_is_carried_over_and_what_is_not_is_marked() {
    let scratch = Scratch::new().with("old/qa.cluster.yaml", OLD.replace('\n', "\r\n"));
    let report = scratch.json(CONVERT);
    let warnings =
        report["findings"].as_array().unwrap().iter().filter(|found| found["severity"] != "note");
    let places: Vec<_> = warnings.map(|found| json!([found["code"], found["line"]])).collect();
    assert_eq!(places, [8, 19, 21].map(|line| json!(["not-converted", line])), "{report:#}");

    let cluster = cluster_file::load(&scratch.path("qa.cluster.yaml")).unwrap().cluster.unwrap();
    let data =
        (cluster.data.size_gb, &*cluster.data.disk_type, cluster.data.snapshots.unwrap().keep_days);
    assert_eq!((&*cluster.zone, data), ("us-west1-b", (900, "pd-standard", 28)));
    assert_eq!(
        [cluster.filer.high, cluster.filer.low, cluster.login.low],
        ["n2d-highmem-4", "n1-standard-1", "e2-medium"]
    );
    let classes: Vec<_> =
        cluster.classes.iter().map(|own| (&*own.name, own.count, own.flags.boot_disk_gb)).collect();
    assert_eq!(classes, [("cpu", 6, Some(20)), ("t4", 1, Some(20))]);
    assert_has(&cluster.text, "  #big:\n  #  machine-type: n2-highmem-32\n");

    let nodes = scratch.rendered().read("out/nodes.conf");
    for words in [
        "RealMemory=31851 Weight=5 Features=cpu Gres=gcecpu:c2:no_consume\n",
        "Gres=gpu:t4:2\n",
        "main Nodes=qa-node-cpu-[1-6] Default=YES DefaultTime=UNLIMITED MaxTime=UNLIMITED",
        "t4 Nodes=qa-node-t4-1 MaxTime=4:00:00 DefaultTime=4:00:00",
    ] {
        assert_has(&nodes, words);
    }
}

#[test]
fn a_placeholder_is_asked_for_and_the_original_is_never_overwritten() {
    let scratch = Scratch::new().with("old/qa.cluster.yaml", OLD.replace("us-west1-b", "ADD_ZONE"));
    assert_has(&scratch.run(CONVERT).stderr, "give --zone");

    let scratch = Scratch::new().with("qa.cluster.yaml", OLD);
    assert_has(&scratch.run(&CONVERT.replace("old/", "")).stderr, "exists already");
    assert_eq!(scratch.read("qa.cluster.yaml"), OLD);
}

#[test]
fn a_result_with_an_error_is_written_and_says_so() {
    let scratch =
        Scratch::new().with("old/qa.cluster.yaml", OLD.replace("  t4: {MaxTime: 4:00:00}\n", ""));
    let ran = scratch.run(CONVERT);
    assert_eq!((ran.code, scratch.path("qa.cluster.yaml").exists()), (78, true));
    assert_has(&ran.stdout, "t4 is in no partition");
}

#[test]
fn another_file_is_refused() {
    let scratch = Scratch::new().with("old/qa.cluster.yaml", cluster_file::SAMPLE);
    let ran = scratch.run(CONVERT);
    assert_eq!((ran.code, scratch.path("hpc.cluster.yaml").exists()), (78, false));
    assert_has(&ran.stderr, "no cluster file of BurrMill's");
}
