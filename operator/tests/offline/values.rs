//! What the file's values mean, however they were typed or saved.

use std::io;
use std::path::Path;

use mill::cluster_file::{self, Data, Every, SAMPLE, Snapshots};
use mill_core::bundle::{ConfigFolder, Entry};
use mill_core::slurm::{Config, Version};
use proptest::prelude::*;
use serde_json::json;

use crate::support::{FILE, Scratch, cluster, completed};

#[test]
fn the_defaults() {
    let cluster = cluster("");
    let snapshots = Some(Snapshots { every: Every::Daily, keep_days: 14 });
    assert_eq!(
        cluster.data,
        Data { size_gb: 200, disk_type: "pd-balanced".into(), snapshots, from_snapshot: None }
    );
    assert_eq!((cluster.region(), &*cluster.control), ("us-central1", "e2-medium"));
    assert_eq!(
        (cluster.network.range.to_string(), cluster.network.internet),
        ("10.20.0.0/20".into(), true)
    );
    assert_eq!(cluster.software.unwrap().to_string(), "family/burrmill-cns");
    assert!(cluster.settings.is_empty() && cluster.users.is_empty());
}

#[test]
fn values_come_out_in_one_spelling() {
    let cluster = cluster(
        "name: no\n\
         data: {size: 2 TB, snapshots: Weekly, keep: 4w}\n\
         software: false\n\
         image: https://www.googleapis.com/compute/v1/projects/other/global/images/family/f\n\
         network: {internet: NO, subnet: old}\n\
         users: [Alice@Example.com, group: ops@example.com, r@p.iam.gserviceaccount.com]\n\
         admins: Domain:example.com\n\
         settings: {shared-home: NO, runtime-config: false, node-tags: [a, b], node-labels: {x: 010}}",
    );
    assert_eq!((&*cluster.name, cluster.data.size_gb, cluster.software), ("no", 2048, None));
    assert_eq!(cluster.data.snapshots, Some(Snapshots { every: Every::Weekly, keep_days: 28 }));
    assert_eq!(cluster.image.to_string(), "projects/other/global/images/family/f");
    assert_eq!((cluster.network.internet, cluster.network.subnet), (false, Some("old".into())));
    assert_eq!(
        cluster.users,
        [
            "user:alice@example.com",
            "group:ops@example.com",
            "serviceAccount:r@p.iam.gserviceaccount.com"
        ]
    );
    assert_eq!(cluster.admins, ["domain:example.com"]);
    assert_eq!(
        json!(cluster.settings),
        json!({"shared-home": "false", "runtime-config": "off", "node-tags": "a,b", "node-labels": "x=010"})
    );
}

#[test]
fn a_range_holds_seven_fewer_nodes_than_it_has_addresses() {
    let text = "nodes: {a: {machine-type: e2-small, count: 9}}\nnetwork: {range: 10.0.0.0/28}";
    assert_eq!(cluster(text).classes[0].count, 9);
}

#[test]
fn how_a_file_was_saved_changes_nothing() {
    let text = completed(
        "nodes: {std: {machine-type: e2-small, preemptible: true, metadata: {a: b}}}\n\
         partitions:\n  std:\n    Default: true\n    MaxTime: \"12:00:00\"",
    );
    let tree = |bytes: &[u8]| {
        let scratch = Scratch::new().with(FILE, bytes).rendered();
        ConfigFolder::read(&scratch.path("out")).unwrap().tree
    };
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let texts = [
        windows.clone(),
        text.replace('\n', "\r"),
        text.replace('\n', "  \n\n"),
        text.replace("true", "YES").replace('"', ""),
        format!("%YAML 1.1\n---\n{text}...\n---\n"),
    ];
    let utf16 = [u16::to_le_bytes, u16::to_be_bytes]
        .map(|bytes| windows.encode_utf16().flat_map(bytes).collect());
    for bytes in texts.map(String::into_bytes).into_iter().chain(utf16) {
        assert_eq!(tree(&bytes), tree(text.as_bytes()));
    }
    assert_eq!(cluster_file::check(FILE, &windows, None).cluster.unwrap().text, text);
}

fn no_files(_: &Path) -> io::Result<String> {
    Err(io::ErrorKind::NotFound.into())
}

proptest! {
    #[test]
    fn a_value_reaches_slurm_whole_or_is_refused(value in r#"([a=#\\ ,é]{1,3}|"|\n|\r|\x00|\t| Prolog=/x){0,2}[a\\#]"#) {
        let text = completed(&format!("slurm: {{MailDomain: {}, MaxArraySize: 7}}", json!(value)));
        let cluster = cluster_file::check(FILE, &text, None).cluster;
        prop_assert_eq!(cluster.is_none(), value.contains(['"', '\n', '\r', '\0', '\t']));
        if let Some(Entry::File { contents, .. }) = cluster.and_then(|mut own| own.slurm.0.remove(Path::new("slurm.conf"))) {
            let config = Config::parse("slurm.conf", String::from_utf8(contents).unwrap(), Version::DEFAULT, &no_files);
            let read = ["MailDomain", "MaxArraySize", "Prolog"].map(|key| config.value(key));
            prop_assert_eq!(read, [Some(&*value), Some("7"), None]);
        }
    }

    #[test]
    fn a_value_reaches_a_class_whole(value in r#"([a:#\\ ,|'"{*é\n\r\t\x00]|null|\n--preemptible: true){0,5}"#) {
        let text = format!("nodes: {{a: {{machine-type: e2-small, metadata: {{k: {}}}}}}}", json!(value));
        let flags = cluster(&text).classes.remove(0).flags;
        prop_assert_eq!((flags.provisioning(), flags.metadata), (None, [("k".into(), value)].into()));
    }

    #[test]
    fn any_slip_gives_a_cluster_or_an_error_with_its_line(
        at in 0..SAMPLE.len(),
        cut in 0..4usize,
        slip in r#"[-:,#&*!|>?'"\[\]{}%@ \t\n\ré0a\u{feff}\u{85}\u{2028}]{0,3}"#,
    ) {
        let text = format!("{}{slip}{}", &SAMPLE[..at], SAMPLE.get(at + cut..).unwrap_or_default());
        let checked = cluster_file::check(FILE, &text, None);
        let shown = mill_core::diagnostic::render::render(&checked.diagnostics);
        prop_assert_eq!(checked.cluster.is_none(), shown.starts_with("error"));
        prop_assert!(checked.diagnostics.iter().all(|found| found.line.is_some()));
    }
}
