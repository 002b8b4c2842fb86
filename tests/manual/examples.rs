//! The starter config, and the output and the files that the manual shows.

use serde_json::json;

use crate::markdown::Page;
use crate::support::{MACHINE, Scratch};

fn block(page: &str, start: &str) -> String {
    let blocks = Page::read(page).blocks.into_iter();
    let found = blocks.map(|(_, text)| text).find(|text| text.starts_with(start));
    found.unwrap_or_else(|| panic!("no example in {page} starts with {start}"))
}

#[test]
fn the_starter_config_lints_clean() {
    let report = Scratch::starter().json("config lint config");
    assert_eq!(report["findings"], json!([]));
}

#[test]
fn the_starter_config_fits_its_machine_types() {
    for (node, gpus) in [("hpc-node-std-8", ""), ("hpc-node-l4-2", " Gres=gpu:l4:1")] {
        let scratch = Scratch::starter().with("machine", format!("{MACHINE}15990{gpus}"));
        let verdict = scratch.json(&format!(
            "check --slurm-conf config/slurm.conf --hardware machine --node {node}"
        ));
        assert_eq!((&verdict["slurm"], &verdict["findings"]), (&json!("accepts"), &json!([])));
    }
}

#[test]
fn check_prints_what_the_readme_shows() {
    let config = "ClusterName=c\nSlurmctldHost=control\nSelectType=select/cons_tres\n\
                  NodeName=n[1-8] Sockets=1 CoresPerSocket=2 ThreadsPerCore=2 RealMemory=16240\n";
    let scratch =
        Scratch::new().with("slurm.conf", config).with("machine", format!("{MACHINE}16041"));
    let printed = scratch.run("check --slurm-conf slurm.conf --hardware machine --node n1").stdout;
    let prompt = "$ mill-agent check\n";
    assert_eq!(block("README.md", prompt), format!("{prompt}{printed}"));
}

#[test]
fn the_references_class_is_valid() {
    let class = block("docs/reference.md", "--machine-type");
    let scratch = Scratch::starter().with("config/nodeclass/std.gclass", class);
    let report = scratch.json("config lint config");
    assert_eq!(report["ok"], true, "{report:#}");
}
