//! Reading files as Slurm does, and saying why where it can't.

use crate::support::{C2_KEYS, Cluster, HEAD};

#[test]
fn every_spelling_gives_the_same_node() {
    let spellings: [&[u8]; 6] = [
        b"nodename=n1 sockets=1 CORESPERSOCKET=2 threadspercore=2 realmemory=16240",
        b"NodeName = \"n1\"\tCPUs=04 CoresPerSocket=+2 ThreadsPerCore=2 RealMemory=0x3f70#16G",
        b"NodeName=n1 CoresPerSocket=2 \\\r\n ThreadsPerCore=2 \\ # why\r\n RealMem\\\r\nory=16240\r",
        b"NodeName=default RealMemory=1 ThreadsPerCore=2\nNodeName=DEFAULT RealMemory=16240\n\
          NodeName=a,n[0-3] CoresPerSocket=2\nNodeName=DEFAULT RealMemory=2",
        b"# caf\xe9 \\\nNodeName=n1 CoresPerSocket=2 ThreadsPerCore=2 RealMemory=1 RealMemory=16240",
        b"Include /etc/slurm/%c.conf",
    ];
    for spelling in spellings {
        let cluster = Cluster::new("")
            .with("slurm.conf", [HEAD.as_bytes(), spelling].concat())
            .with("xc.conf", "NodeName=n1 CoresPerSocket=2 ThreadsPerCore=2 RealMemory=16240");
        let report = cluster.check("n1");
        assert_eq!(report.findings(), ["error memory-low"], "{}", spelling.escape_ascii());
        assert_eq!(
            report.0["reason"],
            "Low RealMemory (reported:16041 < 100.00% of configured:16240)"
        );
    }
}

#[test]
fn a_host_is_found_by_its_host_name() {
    let cluster = Cluster::new(&format!("NodeName=n[01-04] NodeHostname=r[1-2]h[5-6] {C2_KEYS}"));
    assert_eq!(cluster.check("r2h5.example.internal").0["node"], "n03");
    cluster.check("n03").has("node-not-listed", "slurm.conf:4", "no NodeHostname is n03");
}

#[test]
fn a_list_of_billions_is_searched_without_expanding_it() {
    let lists = "n[1-9999]x[1-9999]y[1-9999] NodeHostname=a[1-9999]b[1-9999]c[0001-9999]";
    let cluster = Cluster::new(&format!("NodeName={lists} {C2_KEYS}"));
    let report = cluster.check("a9999b17c0042");
    assert_eq!(report.0["node"], "n9999x17y42");
    report.has("too-many-nodes", "slurm.conf:4", "65536");
}

#[test]
fn a_refused_line_gets_its_cause() {
    let cases = [
        ("NodeName=n2 RealMemory=16G", "bad-value", "no unit, here 16384"),
        ("NodeName=n2 CPUs=08", "bad-value", "octal"),
        ("NodeName=n2 RealMemroy=1", "unknown-key", "nearest is RealMemory"),
        ("SlurmdTimeot=5", "unknown-key", "nearest is SlurmdTimeout"),
        ("RealMemory=100", "unknown-key", "after NodeName="),
        ("CacheGroups=0", "option-dropped", "remove it"),
        ("KillWait=1 MinJobAge=2", "syntax", "a line of its own"),
        ("NodeName=n2\u{a0}x CPUs=1\u{a0}", "bad-value", "no-break space"),
        ("NodeName=n2 Feature=", "syntax", "value is missing"),
        (" Include more.conf", "syntax", "first column"),
        ("Include more.conf", "include-missing", "more.conf"),
        ("Include *.conf", "include-missing", "pattern"),
        ("Include ./slurm.conf", "include-loop", "slurm.conf"),
        ("NodeName=m[1-99999999999]", "bad-hostlist", "too large"),
        ("NodeName=m[2-1]", "bad-hostlist", "rising"),
        ("NodeName=m[1-3] NodeAddr=a,b", "list-lengths", "2 for 3"),
        ("NodeName=n[0-2]", "duplicate-node", "n1 is already declared at slurm.conf:4"),
        ("PartitionName=p Nodes=n[1-2]", "partition-unknown-node", "n2"),
    ];
    for (line, code, text) in cases {
        let report = Cluster::new(&format!("NodeName=n1 {C2_KEYS}\n{line}")).check("n1");
        assert_eq!((report.slurm(), report.findings().len()), ("will-not-start", 1), "{line}");
        report.has(code, "slurm.conf:5", text);
    }
}

#[test]
fn a_garbled_default_brings_no_advice_that_rests_on_it() {
    let report = Cluster::new("NodeName=DEFAULT RealMemory=16G\nNodeName=n1 CPUs=4").check("n1");
    assert_eq!(report.findings(), ["error bad-value"]);
}

#[test]
fn a_key_that_slurm_takes_for_a_value_gets_a_warning() {
    for keys in ["Feature= Weight=5", "Feature=a\u{a0}Weight=5", "Feature=\"a Weight=5\""] {
        let report = Cluster::n1(keys).check("n1");
        assert_eq!(report.slurm(), "accepts");
        report.has("swallowed-key", "slurm.conf:4", "Weight=");
    }
}

#[test]
fn the_cause_is_marked_in_the_users_own_line() {
    let output = Cluster::new("NodeName=n1 CPUs=4 \\\n  realmemory=16G # all").run_check("n1", &[]);
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(text.contains("5 |   realmemory=16G # all\n  |   ^^^^^^^^^^^^^^\n"), "{text}");
}

#[test]
fn other_encodings_are_named() {
    let text = format!("{HEAD}NodeName=n1 {C2_KEYS}\n");
    let marked = Cluster::new("").with("slurm.conf", format!("\u{feff}{text}")).check("n1");
    assert_eq!(marked.findings(), ["error byte-order-mark"]);
    let wide: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    Cluster::new("").with("slurm.conf", wide).check("n1").has("syntax", "slurm.conf:1", "UTF-16");
}

#[test]
fn the_fix_names_the_file_that_holds_the_line() {
    let cluster =
        Cluster::new("Include nodes.conf").with("nodes.conf", "NodeName=n1 RealMemory=99999");
    assert_eq!(cluster.check("n1").suggestion("included_file"), Some("nodes.conf"));
    let text = String::from_utf8(cluster.run_check("n1", &[]).stdout).unwrap();
    assert!(text.contains("In nodes.conf, on the controller too"), "{text}");
}

#[test]
fn includes_that_multiply_are_refused() {
    let mut cluster = Cluster::new("Include 0").with("50", "");
    for level in 0..50 {
        cluster = cluster.with(&level.to_string(), format!("Include {}\n", level + 1).repeat(2));
    }
    assert_eq!(cluster.check("n1").findings(), ["error include-loop"]);
}

#[test]
fn a_nested_include_is_relative_to_its_file_only_in_22_05() {
    let cluster = Cluster::new("Include more/outer.conf\nPartitionName=p")
        .with("more/outer.conf", "Include inner.conf\n")
        .with("more/inner.conf", format!("NodeName=n1 {C2_KEYS}\n"));
    assert_eq!(cluster.check_as("22.05", "n1").slurm(), "accepts");
    cluster.check_as("24.11", "n1").has("include-missing", "more/outer.conf:1", "inner.conf");
}

#[test]
fn keys_are_checked_by_version() {
    let newer = Cluster::new(&format!("MaxBatchRequeue=3\nNodeName=n1 {C2_KEYS}"));
    assert_eq!(newer.check_as("24.11", "n1").slurm(), "accepts");
    newer.check_as("22.05", "n1").has("unknown-key", "slurm.conf:4", "came after Slurm 22.05");

    let report = Cluster::n1("Rack=a").check_as("25.05", "n1");
    assert_eq!(report.slurm(), "accepts");
    assert_eq!(report.findings(), ["warning unknown-key", "note untested-version"]);
}

#[test]
fn passwords_and_escape_sequences_stay_off_the_terminal() {
    let cluster = Cluster::new("AccountingStoragePass=open sesame\n\x1b[2Jclear");
    for output in [cluster.run_check("n1", &[]), cluster.run_check("n1", &["--json"])] {
        let text = String::from_utf8(output.stdout).unwrap();
        assert!(
            text.contains("syntax") && !text.contains("sesame") && !text.contains('\x1b'),
            "{text}"
        );
    }
}
