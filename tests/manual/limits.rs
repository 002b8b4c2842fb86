//! The reference's limits: one more than each is refused, and the refusal gives the same number.

use std::fs::File;

use serde_json::json;

use crate::markdown::Page;
use crate::support::{Ran, Scratch};

fn pack(scratch: Scratch) -> Ran {
    scratch.with("config/slurm.conf", "").run("config pack config --no-lint")
}

fn with_size(name: &str, bytes: usize) -> Scratch {
    let scratch = Scratch::starter();
    File::create(scratch.path(name)).unwrap().set_len(bytes as u64).unwrap();
    scratch
}

fn boot_with(key: &str, value: &str) -> Ran {
    let attributes = json!({"cluster": "hpc", format!("mill-{key}"): value});
    let document = json!({
        "instance": {"name": "hpc-login", "zone": "projects/1/zones/z", "attributes": attributes},
        "project": {"projectId": "p"},
    });
    Scratch::new().with("saved", document.to_string()).run("boot --root root --metadata saved")
}

fn lint_node(name: &str) -> Ran {
    Scratch::starter()
        .with("config/nodes.conf", format!("NodeName={name}"))
        .run("config lint config")
}

/// Asks for `amount` of `what`, in the reference's unit.
fn ask_for(what: &str, amount: usize) -> Ran {
    let run = |words: String| Scratch::starter().run(&words);
    match what {
        "a bundle, packed" => with_size("large", amount << 20).run("config unpack large folder"),
        "a bundle, unpacked" => pack(with_size("config/large", amount << 20)),
        "entries in a bundle" => {
            let add = |scratch: Scratch, n| scratch.with(&format!("config/{n}"), "");
            pack((1..amount).fold(Scratch::new(), add))
        }
        "a revision" => run(format!("config pack config --revision {}", "r".repeat(amount))),
        "a config file" => with_size("large", amount << 20).run("check --slurm-conf large"),
        "lines in a Slurm file, with its Includes" => lint_node(&"a\nNodeName=".repeat(amount)),
        "names in one range of a host list" => lint_node(&format!("n[1-{amount}]")),
        "brackets in one name" => lint_node(&"n[1]".repeat(amount)),
        "mounts on a machine" => {
            // /mill is the first.
            let lines: String = (1..amount).map(|n| format!("filer:/{n} /data/{n}\n")).collect();
            boot_with("mounts", &lines)
        }
        "a service's name" => run(format!("signal {} --root root", "s".repeat(amount))),
        "VMs for one `wait`" => run(format!("wait n[1-{amount}]")),
        "nodes for one `power` command" => {
            run(format!("power resume a[1-{}],b[1-{}]", amount / 2, amount - amount / 2))
        }
        _ => panic!("no test knows the limit on {what}"),
    }
}

#[test]
fn each_limit_is_the_binarys() {
    for [what, limit, beyond] in Page::reference().rows(&["limits"]) {
        let number = limit.0.split(' ').next().unwrap().replace(',', "");
        let ran = ask_for(&what.0, number.parse::<usize>().unwrap() + 1);
        let said = format!("{} {}", ran.stdout, ran.stderr).replace(',', "");
        let names_it = said.split_whitespace().any(|word| word == number);
        let is_as_told = beyond.0 == format!("exit {}", ran.code.unwrap())
            || beyond.spans().iter().any(|code| said.contains(&format!("error[{code}]")));
        assert!(names_it && is_as_told, "{} should stop at {number}: {ran:?}", what.0);
    }
}
