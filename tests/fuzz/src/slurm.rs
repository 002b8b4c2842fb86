use std::io;
use std::path::Path;

use mill_core::bundle::Tree;
use mill_core::cluster::node_class::file::ClassFile;
use mill_core::diagnostic::Diagnostic;
use mill_core::diagnostic::render::render;
use mill_core::formats::verdict::SlurmDecision;
use mill_core::lint;
use mill_core::slurm::hostlist::Hostlist;
use mill_core::slurm::{Config, Lookups, Machine, Version, assess, change, hardware_line};
use mill_core::text::decode;

use crate::files;

const NODE: &str = "c-node-a-1";
const HEAD: &str = "ClusterName=c\nSlurmctldHost=h\nSelectType=select/cons_tres\n";
const HARDWARE: &str =
    "CPUs=4 Sockets=1 CoresPerSocket=2 ThreadsPerCore=2 RealMemory=16041 Gres=gpu:l4:2";

/// slurm.conf, a text for the files beside it, and the output of `slurmd -C`.
pub fn slurm_conf(input: &[u8]) {
    let [main, included, hardware] = files(input);
    let names =
        ["more.conf", "cgroup.conf", "topology.conf", "plugstack.conf", "job_container.conf"];
    predict(&main, &names.map(|name| (name, included.as_str())), &hardware);
}

/// gres.conf, and the rest of the node's line.
pub fn gres_conf(input: &[u8]) {
    let [gres, node] = files(input);
    let main = format!("{HEAD}GresTypes=gpu,cuda,mps,shard\nNodeName=c-node-a-[1-4] {node}");
    predict(&main, &[("gres.conf", &gres)], "");
}

pub fn gclass(input: &[u8]) {
    let text = decode(input);
    let file = ClassFile::read("a.gclass", input);
    let (spec, lines) = (&file.class, text.split(['\n', '\r']).count());
    for finding in &file.findings {
        assert!(finding.line.is_some_and(|line| (1..=lines).contains(&line)));
    }
    assert!(!spec.labels.contains_key("cluster") && !spec.metadata.contains_key("cluster"));

    let main = format!(
        "{HEAD}GresTypes=gpu\nResumeProgram=/usr/local/sbin/slurm_resume.sh\n\
         NodeName={NODE} State=CLOUD CPUs=4 RealMemory=15000 Gres=gpu:1\n\
         PartitionName=p Nodes=ALL MaxTime=12:00:00\n"
    );
    let diagnostics = lint_of(&main, &[("nodeclass/a.gclass", input)], Version::DEFAULT);
    render(&diagnostics);
    assert!(diagnostics.iter().any(|found| found.is_error()) || file.into_class().is_ok());
}

/// A list, and a name to look for in it.
pub fn hostlist(input: &[u8]) {
    let [text, name] = files(input);
    for list in Version::KNOWN.iter().filter_map(|&version| Hostlist::parse(&text, version).ok()) {
        let first: Vec<_> = list.names().take(8).collect();
        assert_eq!(first.len() as u64, list.len().min(8));
        let last = list.len().checked_sub(1).and_then(|last| list.nth(last));
        assert!(first.iter().chain(&last).all(|name| list.contains(name)));
        // A position saturates, as the length does.
        if let Some(position) = list.position(&name).filter(|_| list.len() < u64::MAX) {
            assert_eq!(list.nth(position).as_ref(), Some(&name));
        }
    }
    // These are compared with each other, without being expanded.
    let main = format!("{HEAD}NodeName=\"{text}\"\nPartitionName=p Nodes=\"{name}\"\n");
    let config = Config::parse("slurm.conf", main, Version::DEFAULT, &reader(&[]));
    render(config.daemon_problems());
}

fn predict(main: &str, others: &[(&str, &str)], hardware: &str) {
    let hardware = hardware_line::parse(hardware).or(hardware_line::parse(HARDWARE)).unwrap();
    let machine = Machine { hardware: &hardware, label: "it", lookups: Lookups::NONE };
    for version in Version::KNOWN {
        let config = Config::parse("slurm.conf", main.into(), version, &reader(others));
        assert!(!change::needs_restart(&config, &config));
        let assessment = assess(&config, NODE, &machine);
        let verdict = &assessment.verdict;
        let is_turned_away =
            matches!(verdict.slurm, SlurmDecision::Drains | SlurmDecision::WillNotStart);
        assert!(!(verdict.fit && is_turned_away), "{verdict:?}");
        assert!(!verdict.fit || verdict.reason.is_none());

        let diagnostics = [assessment.diagnostics, lint_of(main, others, version)].concat();
        for excerpt in diagnostics.iter().filter_map(|diagnostic| diagnostic.excerpt.as_ref()) {
            assert!(excerpt.text.get(excerpt.mark.clone()).is_some(), "{excerpt:?}");
        }
        render(&diagnostics);
    }
}

fn lint_of(main: &str, others: &[(&str, impl AsRef<[u8]>)], version: Version) -> Vec<Diagnostic> {
    let others = others.iter().map(|(name, contents)| (*name, contents.as_ref()));
    let tree = Tree::from_files(others.chain([("slurm.conf", main.as_bytes())])).unwrap();
    lint::lint(&tree, &[], version)
}

fn reader(files: &[(&str, &str)]) -> impl Fn(&Path) -> io::Result<String> {
    |path| {
        let file = files.iter().find(|(name, _)| path == *name);
        file.map(|&(_, text)| text.into()).ok_or(io::ErrorKind::NotFound.into())
    }
}
