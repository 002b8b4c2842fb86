//! Mistakes of real sites. field.json holds what the daemons of each known release did, and a
//! case's `lint` is the code of the warning that it needs.

use serde_json::Value;

use crate::support::Cluster;

#[test]
fn each_case_gets_slurms_verdict_and_its_warning() {
    let cases: Vec<Value> = serde_json::from_str(include_str!("field.json")).unwrap();
    for case in &cases {
        let (cluster, name) = (Cluster::recorded(case), &case["name"]);
        for (version, real) in case["verdict"].as_object().unwrap() {
            let checked = cluster.check_as(version, case["node"].as_str().unwrap());
            // The image may not be all that a machine has.
            if checked.findings().contains(&"warning not-in-image".into()) {
                assert_eq!(
                    (checked.slurm(), &real["slurm"]),
                    ("unknown", &"will-not-start".into()),
                    "{name}"
                );
            } else {
                let ours = (&checked.0["slurm"], &checked.0["reason"]);
                assert_eq!(ours, (&real["slurm"], &real["reason"]), "{name} on {version}");
            }
        }

        let mut linted = cluster.lint("24.11").findings();
        linted.retain(|finding| !finding.starts_with("note"));
        match case["lint"].as_str() {
            Some(code) => assert_eq!(linted, [format!("warning {code}")], "{name}"),
            None if case["verdict"]["24.11"]["slurm"] == "accepts" => {
                assert_eq!(linted, [""; 0], "{name}")
            }
            // Only the node knows its devices.
            None if name == "device-path-double-slash-absent" => {}
            None => assert!(linted[0].starts_with("error"), "{name}: {linted:?}"),
        }
    }
}
