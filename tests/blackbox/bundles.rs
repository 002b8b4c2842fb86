//! Installing the config bundle.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::sync::atomic::{AtomicBool, Ordering};

use gce_emulator::{Effect, Fault, Object};
use tar::EntryType::{Block, Char, Directory, Fifo, Link, Symlink, XGlobalHeader};

use crate::archives::*;
use crate::support::*;

fn conf() -> Entry {
    file("slurm.conf", &slurm_conf(""))
}

fn bad_bundles() -> Vec<(String, &'static str)> {
    let with = |entries: &[Entry]| bundle_of("bad", &[&[conf()], entries].concat());
    let tar = tar_of(&[conf(), file("gres.conf", &"#\n".repeat(600))]);
    let zipped = gzip(&tar);
    let mut wrong_crc = zipped.clone();
    wrong_crc[zipped.len() - 6] ^= 1;
    let many: Vec<_> = (0..10_000).map(|n| file(&format!("f{n}"), "")).collect();
    let mib = |path: &str, count: usize| Entry { contents: vec![0; count << 20], ..file(path, "") };
    let copies: Vec<_> = (0..64).map(|n| special(&format!("copy{n}"), Link, "one")).collect();
    vec![
        ("# r2\n".into(), "empty"),
        ("not*base64".into(), "not base64"),
        (encode(&tar), "not gzip"),
        (encode(&gzip(b"hello")), "corrupt"),
        (encode(&zipped[..zipped.len() / 2]), "truncated"),
        (encode(&zipped[..zipped.len() - 4]), "truncated"),
        (encode(&wrong_crc), "checksum"),
        (encode(&gzip(&tar[..1024])), "truncated"),
        (encode(&gzip(&tar[..2048])), "`gres.conf`: the archive is truncated"),
        (bundle_of("bad", &[file("gres.conf", "")]), "no slurm.conf"),
        (bundle_of("bad", &[special("slurm.conf", Directory, ""), file("a", "")]), "no slurm.conf"),
        (with(&[file("../escape", "")]), "`../escape`"),
        (with(&[file("a/../../escape", "")]), "`a/../../escape`"),
        (with(&[file("/tmp/escape", "")]), "`/tmp/escape`"),
        (with(&[special("out", Symlink, "/etc/passwd")]), "`out`: it is a link that leaves"),
        (with(&[special("a/out", Symlink, "../..")]), "`a/out`: it is a link that leaves"),
        (with(&[special("in", Symlink, "."), file("in/x", "")]), "`in/x`"),
        (with(&[special("loop", Symlink, "loop")]), "`loop`"),
        (with(&[special("hard", Link, "../passwd")]), "`hard`"),
        (with(&[special("null", Char, "")]), "`null`: it is a device"),
        (with(&[special("sda", Block, "")]), "`sda`: it is a device"),
        (with(&[special("pipe", Fifo, "")]), "`pipe`"),
        (with(&many), "`f9999`: it takes the bundle past the limit of 10,000"),
        (with(&[mib("huge", 64)]), "`huge`: it takes the bundle past the limit of 64 MiB"),
        (with(&[&[mib("one", 1)], copies.as_slice()].concat()), "64 MiB"),
        (bundle_of("bad", &[file("slurm.conf", "NodeName=n1 RealMemory=16G\n")]), "slurm.conf:1"),
        ("gs://bucket".into(), "gs://BUCKET/OBJECT"),
    ]
}

#[test]
fn a_bad_bundle_is_refused_and_changes_nothing() {
    let node = Node::compute();
    node.run("slurmconf").succeeds();
    let before = files_in(&node.path("etc"));
    for (bundle, cause) in bad_bundles() {
        node.publish(&bundle);
        node.run("slurmconf").fails(78, cause);
        assert_eq!(files_in(&node.path("etc")), before, "{cause}");
    }
    node.publish("!");
    node.run("boot").fails(78, "revision r1 of the config stays in use");
    node.gce.remove_project_attribute("qw_slurm_config");
    node.run("slurmconf").fails(78, "`qw_slurm_config` is missing");
}

#[test]
fn bundles_are_taken_as_people_make_them() {
    let node = Node::compute();
    let long = format!("nodeclass/{}.gclass", "x".repeat(110));
    node.write("in/conf/slurm.conf", &slurm_conf(""));
    node.write(&format!("in/conf/{long}"), "--machine-type: e2-small\n");
    let mut bundles: Vec<_> = [
        "tar cz --owner=0 --group=60000 --mode=ug=rwX,o=rX -C conf . | base64",
        "cd conf; tar cz * | base64 | tr -d '\\n='",
        "tar cz conf | base64 | sed 's/$/\\r/'",
        "tar cz --format=pax ./conf | base64",
        "tar c -C conf . >t; (head -c 1024 t | gzip; tail -c +1025 t | gzip) | base64",
    ]
    .map(|line| shell(&node.path("in"), line))
    .into();
    let class = file(&format!("conf/{}", &long[..90]), "");
    let from_macos = [
        Entry {
            contents: b"13 comment=x\n".into(),
            ..special("pax_global_header", XGlobalHeader, "")
        },
        file("._conf", "litter"),
        file("conf/._slurm.conf", "litter"),
        file("conf/.DS_Store", "litter"),
        file("conf/slurm.conf", &slurm_conf("")),
        class,
    ];
    bundles.push(encode(&[gzip(&tar_of(&from_macos)), vec![0; 9000]].concat()));

    for bundle in bundles {
        for header in ["", "# v 2\r\n", "# v 2\r", "\u{feff}#v 2\n# more\n\n"] {
            node.publish(&format!("{header}{bundle}"));
            node.run("slurmconf").succeeds();
            let files = files_in(&node.path("etc/slurm"));
            assert_eq!((files.len(), &files["slurm.conf"]), (3, &slurm_conf("")), "{files:?}");
            let revision = files[".commit_id"].trim();
            assert!(
                if header.is_empty() { revision.len() == 16 } else { revision == "v 2" },
                "{revision}"
            );
        }
    }
}

#[test]
fn modes_are_made_safe_and_executables_stay() {
    let node = Node::compute();
    let entries = [
        Entry { mode: 0o600, ..conf() },
        with_mode("prolog", 0o6777),
        with_mode("private", 0o700),
        with_mode("slurm.key", 0o664),
        Entry { mode: 0o1777, ..special("open", Directory, "") },
        special("epilog", Symlink, "prolog"),
        special("twin", Link, "prolog"),
    ];
    node.publish(&bundle_of("r1", &entries));
    node.run("slurmconf").succeeds();
    let mode = |name| fs::metadata(node.path("etc/slurm").join(name)).unwrap().mode() & 0o7777;
    let modes =
        [".", "slurm.conf", "prolog", "private", "slurm.key", "open", "epilog", "twin"].map(mode);
    assert_eq!(modes, [0o755, 0o644, 0o755, 0o700, 0o600, 0o755, 0o755, 0o755]);
}

#[test]
fn an_update_drops_files_and_keeps_local_keys_and_a_backup() {
    let node = Node::compute();
    node.publish(&bundle_of("r1", &[conf(), file("old/one", "1")]));
    node.run("slurmconf").succeeds();
    node.write("etc/slurm/slurm.key", "local");
    let first = files_in(&node.path("etc/slurm"));

    node.vm.set_attribute("qw_slurm_config", &bundle_of("r2", &[conf()]));
    assert_eq!(node.run("slurmconf --json").succeeds().json()["changed"], true);
    let names: Vec<_> = files_in(&node.path("etc/slurm")).into_keys().collect();
    assert_eq!(names, [".commit_id", "slurm.conf", "slurm.key"]);
    assert_eq!(files_in(&node.path("etc/slurm.bak")), first);
    assert_eq!(fs::read_dir(node.path("etc")).unwrap().count(), 2);
}

#[test]
fn an_unchanged_bundle_rewrites_nothing_but_drift_is_mended() {
    let node = Node::compute();
    let stamps = || {
        ["etc", "etc/slurm", "etc/slurm/slurm.conf", "etc/slurm/.commit_id"].map(|path| {
            fs::metadata(node.path(path)).map(|m| (m.ino(), m.ctime(), m.ctime_nsec())).unwrap()
        })
    };
    node.run("boot").succeeds();
    let before = stamps();
    node.run("boot").succeeds();
    has(&node.run("slurmconf").succeeds().stdout, "unchanged");
    assert_eq!(stamps(), before);

    node.write("etc/slurm/stray", "");
    has(&node.run("slurmconf").succeeds().stdout, "installed");
    assert!(!node.path("etc/slurm/stray").exists());
}

#[test]
fn the_older_bundle_never_wins() {
    let node = Node::compute();
    let hold = node.gce.add_fault(Fault::on("recursive=true", Effect::Hold).times(1));
    let slow = node.spawn("slurmconf");
    node.wait_until("it had read r1", || node.gce.fault_hits(hold) == 1);
    node.publish_conf("r2", &slurm_conf(""));
    node.run("slurmconf").succeeds();
    node.gce.release(hold);
    slow.finish().succeeds();
    assert_eq!(node.read("etc/slurm/.commit_id"), "r2\n");
}

#[test]
fn a_reader_sees_a_whole_config_while_runs_race() {
    let (node, done) = (Node::compute(), AtomicBool::new(false));
    node.run("slurmconf").succeeds();
    let path = node.path("etc/slurm/slurm.conf");
    std::thread::scope(|scope| {
        let reader = scope.spawn(|| {
            while !done.load(Ordering::Relaxed) {
                assert!(fs::read_to_string(&path).unwrap().ends_with("Nodes=ALL\n"));
                std::thread::yield_now();
            }
        });
        let race = |round| {
            node.publish_conf(&format!("r{round}"), &slurm_conf(&format!("Weight={round}")));
            [(); 3].map(|()| node.spawn("slurmconf")).map(|running| running.finish().code)
        };
        let codes: Vec<_> = (1..=6).flat_map(race).collect();
        done.store(true, Ordering::Relaxed);
        reader.join().unwrap();
        assert_eq!(codes, [Some(0); 18]);
    });
    assert_eq!(node.read("etc/slurm/.commit_id"), "r6\n");
}

#[test]
fn a_bundle_in_cloud_storage_is_verified() {
    let node = Node::compute();
    node.publish("gs://b-1/qw/my conf.tgz");
    let put = |object| node.gce.put_object("b-1", "qw/my conf.tgz", object);
    node.run("slurmconf").fails(78, "cannot read gs://b-1/qw/my conf.tgz: HTTP 404");

    put(Object::new(gzip(&tar_of(&[conf()]))));
    node.gce.add_fault(Fault::on("alt=media", Effect::Truncate).times(1));
    node.gce.add_fault(Fault::on("alt=media", Effect::Garbage).times(4));
    node.run("slurmconf").succeeds();
    put(Object::new(bundle_of("text", &[conf()])));
    node.run("slurmconf").succeeds();

    put(Object::new(bundle_of("damaged", &[conf()])).with_wrong_checksum());
    node.run("slurmconf").fails(78, "checksum");
    assert_eq!(node.read("etc/slurm/.commit_id"), "text\n");
}
