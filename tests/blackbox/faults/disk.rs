//! A kill, a full disk and a read-only disk at each system call of an install that changes a file.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::process::Command;

use tar::EntryType::Symlink;

use crate::archives::*;
use crate::support::*;

/// Opening counts only where it may create.
const CHANGING: &str = "openat,openat2,write,pwrite64,writev,ftruncate,fsync,fdatasync,syncfs,\
    mkdir,mkdirat,rename,renameat,renameat2,link,linkat,symlink,symlinkat,unlink,unlinkat,rmdir,\
    chmod,fchmod,fchmodat,chown,fchown,lchown,fchownat";

type Files = Option<BTreeMap<String, String>>;

struct Call {
    /// Its id, if strace follows threads.
    thread: String,
    name: String,
    /// Among the traced calls of that name, from 1.
    number: usize,
    text: String,
}

/// The install of a new bundle on a node, which can be put back and repeated.
struct Install {
    node: Node,
    old: Files,
    new: Files,
}

impl Install {
    fn over(earlier: &[&str]) -> Self {
        let node = Node::compute();
        let bundle = |revision: &str| {
            let conf = file("slurm.conf", &format!("# {revision}\n{}", slurm_conf("")));
            let own = file(&format!("nodeclass/{revision}.gclass"), "#");
            bundle_of(revision, &[conf, own, special("link", Symlink, "slurm.conf")])
        };
        fs::create_dir_all(node.path("etc")).unwrap();
        for revision in earlier {
            node.publish(&bundle(revision));
            node.run("boot").succeeds();
            node.write("etc/slurm/slurm.key", "local");
        }
        node.publish(&bundle("new"));
        shell(node.scratch.path(), "cp -a root before");
        let old = folder(&node, "etc/slurm");
        node.run("slurmconf").succeeds();
        Self { new: folder(&node, "etc/slurm"), old, node }
    }

    /// On a busy machine tokio may give the swap a third thread, whose calls strace counts from 1
    /// again. A fault then misses its call, so such a run is repeated.
    fn traced(&self, options: &[String]) -> (Ran, Vec<Call>) {
        let is_of_second_thread = options.iter().any(|option| option.starts_with("--trace-path"));
        let is_usable = |(_, calls): &(Ran, Vec<Call>)| {
            let writes = calls.iter().filter(|call| self.changes_a_file(call));
            !is_of_second_thread
                || writes.map(|call| &call.thread).collect::<BTreeSet<_>>().len() < 2
        };
        (0..20).map(|_| self.traced_once(options)).find(is_usable).expect("a run on two threads")
    }

    fn traced_once(&self, options: &[String]) -> (Ran, Vec<Call>) {
        let scratch = self.node.scratch.path();
        shell(scratch, "rm -r root; cp -a before root");
        let mut strace = Command::new("strace");
        strace.args(["-qq", "-y", "-o"]).arg(scratch.join("trace"));
        strace.arg(format!("--trace={CHANGING}")).args(options);
        let ran = run(wrap(&mut strace, &self.node.command("slurmconf")));

        let mut counts = BTreeMap::new();
        let call = |line: &str| {
            let text = line.trim_start_matches(|c: char| c.is_ascii_digit() || c == ' ');
            let name = text.split_once('(')?.0.to_owned();
            let number = *counts.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
            let thread = line[..line.len() - text.len()].into();
            Some(Call { thread, name, number, text: text.into() })
        };
        let trace = fs::read_to_string(scratch.join("trace")).unwrap();
        (ran, trace.lines().filter_map(call).collect())
    }

    /// strace counts each thread's calls apart, so the two threads take turns: the first keeps the
    /// lock and the report, and the second is known by the paths that it touches in /etc.
    fn threads(&self) -> [Vec<String>; 2] {
        let etc = self.node.path("etc").display().to_string();
        let (_, calls) = self.traced(&["-f".into()]);
        let words = calls.iter().flat_map(|call| call.text.split(['"', '<', '>']));
        let paths: BTreeSet<_> = words.filter(|word| word.starts_with(&etc)).collect();
        let filters = paths.iter().map(|path| format!("--trace-path={path}"));
        [Vec::new(), filters.chain(["-f".into()]).collect()]
    }

    fn changes_a_file(&self, call: &Call) -> bool {
        call.text.contains(self.node.path("").to_str().unwrap())
            && (!call.name.starts_with("open") || call.text.contains("O_CREAT"))
    }

    fn suffer_each_fault(&self) -> usize {
        let mut count = 0;
        for thread in self.threads() {
            let (_, mut calls) = self.traced(&thread);
            calls.retain(|call| self.changes_a_file(call));
            for (index, call) in calls.iter().enumerate() {
                let kill = format!("--inject={}:signal=KILL:when={}", call.name, call.number);
                let (ran, _) = self.traced(&[thread.clone(), vec![kill]].concat());
                assert_eq!(ran.code, None, "not killed at {}", call.text);
                self.assert_whole_and_mendable(&format!("a kill at {}", call.text));

                for (error, cause) in [("ENOSPC", "No space left"), ("EROFS", "Read-only file")] {
                    let (ran, seen) =
                        self.traced(&[thread.clone(), failing(&calls[index..], error)].concat());
                    let fault = format!("{error} from {}: {ran:?}", call.text);
                    assert!(seen.iter().any(|call| call.text.contains("INJECTED")), "{fault}");
                    match ran.code {
                        Some(0) => assert_eq!(folder(&self.node, "etc/slurm"), self.new, "{fault}"),
                        code => assert!(code == Some(1) && ran.stderr.contains(cause), "{fault}"),
                    }
                    self.assert_whole_and_mendable(&fault);
                }
            }
            count += calls.len();
        }
        count
    }

    fn assert_whole_and_mendable(&self, fault: &str) {
        let found = folder(&self.node, "etc/slurm");
        assert!(found == self.old || found == self.new, "after {fault}: {found:?}");
        assert_eq!(self.node.run("slurmconf").code, Some(0), "after {fault}");
        assert_eq!(folder(&self.node, "etc/slurm"), self.new, "after {fault}");
        // A rollback depends on this.
        assert_eq!(folder(&self.node, "etc/slurm.bak"), self.old, "the backup, after {fault}");
        assert!(!self.node.path("etc/.slurm.new").exists(), "litter, after {fault}");
    }
}

/// Fails every one of `calls`, as a disk that stays full or read-only does.
fn failing(calls: &[Call], error: &str) -> Vec<String> {
    let mut spans = BTreeMap::new();
    // Later writes include the error message, which is not to the disk.
    for (_, call) in calls.iter().enumerate().filter(|(at, call)| *at == 0 || call.name != "write")
    {
        spans.entry(&call.name).or_insert((call.number, 0)).1 = call.number;
    }
    let option =
        |(name, (first, last))| format!("--inject={name}:error={error}:when={first}..{last}");
    spans.into_iter().map(option).collect()
}

fn folder(node: &Node, below: &str) -> Files {
    node.path(below).exists().then(|| files_in(&node.path(below)))
}

#[test]
#[ignore = "needs strace"]
fn a_first_install_is_whole_or_absent() {
    let calls = Install::over(&[]).suffer_each_fault();
    println!("first install: {calls} calls");
    assert!(calls > 10);
}

#[test]
#[ignore = "needs strace"]
fn an_update_leaves_the_whole_old_or_the_whole_new_config() {
    let calls = Install::over(&["older", "old"]).suffer_each_fault();
    println!("update: {calls} calls");
    assert!(calls > 20);
}

/// A kill leaves the page cache, and a power cut doesn't.
#[test]
#[ignore = "needs strace"]
fn all_is_on_the_disk_before_the_swap_and_the_swap_before_the_end() {
    let install = Install::over(&["old"]);
    let (_, calls) = install.traced(&install.threads()[1]);
    let swap = calls.iter().position(|call| call.text.contains("/etc/slurm\", RENAME_EXCHANGE"));
    let (before, after) = calls.split_at(swap.unwrap());
    let is_synced = |calls: &[Call], end: &str| {
        calls.iter().any(|call| call.name == "fsync" && call.text.contains(&format!("{end}>")))
    };
    for end in ["/.slurm.new", "/slurm.conf", "/nodeclass", "/new.gclass", "/.commit_id"] {
        assert!(is_synced(before, end), "{end}");
    }
    assert!(is_synced(after, "/root/etc"));
}
