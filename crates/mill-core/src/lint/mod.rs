//! Checks a config with no node at hand.

mod class;
mod elastic;
mod lifetime;

use std::collections::HashMap;
use std::io;
use std::path::Path;

use crate::cluster::node_class::ClassSpec;
use crate::cluster::node_class::file::{NodeClass, class_of};
use crate::diagnostic::Remark;
use crate::diagnostic::{Finding, Severity};
use crate::slurm::assessment::tidy;
use crate::slurm::gres::{self, Supplies};
use crate::slurm::node::Node;
use crate::slurm::rules::{cloud_gres, obsolete};
use crate::slurm::{Config, Files, advice};

/// `all_classes` are those that have a file, whether or not a node line uses them.
pub fn lint(config: &Config, files: Files, all_classes: &[String]) -> Vec<Remark> {
    // A file outside the bundle may well exist on the cluster.
    let problems = config.problems().cloned().map(|remark| match remark.code.as_str() {
        "include-outside" => remark.with_severity(Severity::Warning),
        _ => remark,
    });
    let mut remarks: Vec<_> = problems.chain(obsolete::find(config)).collect();

    remarks.extend(elastic::check(config, files));

    let mut classes = HashMap::new();
    for line in config.node_lines.iter().filter(|line| !line.record.is_garbled) {
        for name in line.names().samples() {
            let node = Node { config, line, name };
            remarks.extend(advice::cpus::replaced(&node));
            let ignored = advice::ignored_gres(&node).into_iter();
            remarks.extend(ignored.map(|remark| remark.with_severity(Severity::Error)));

            let Some(name) = class_of(&node.name) else { continue };
            let class =
                classes.entry(name.to_owned()).or_insert_with(|| load(name, files, &mut remarks));
            if let Some((class, spec)) = class {
                remarks.extend(class::compare(&node, class, spec));
                remarks.extend(lifetime::compare(&node, class, spec));
            }
        }
    }
    for unused in all_classes.iter().filter(|class| !classes.contains_key(*class)) {
        load(unused, files, &mut remarks);
    }
    remarks.extend(cloud_gres::samples(config).filter_map(|node| gres_on_any_machine(&node)));
    remarks.extend(config.gres_lines.iter().filter_map(|line| {
        let is_enabled =
            |name: &&str| config.gres_types().any(|known| known.eq_ignore_ascii_case(name));
        let name = line.name().filter(|name| !is_enabled(name))?;
        let message = format!("Slurm ignores this line, because GresTypes lacks {name}");
        Some(line.record.blame(&["Name"]).warning("gres-not-enabled", message))
    }));
    remarks.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
    tidy(remarks)
}

fn load(class: &str, files: Files, remarks: &mut Vec<Remark>) -> Option<(NodeClass, ClassSpec)> {
    let path = NodeClass::path(class);
    match files(Path::new(&path)) {
        Ok(text) => {
            let class = NodeClass::parse(&path, &text);
            let (spec, errors) = ClassSpec::read(&class);
            remarks.extend(class.problems.iter().cloned().chain(errors).map(Remark::from));
            return Some((class, spec));
        }
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            let message = format!("there is no {path} to compare the nodes of class {class} with");
            remarks.push(Finding::note("class-missing", message).into());
        }
        Err(error) => {
            remarks
                .push(Finding::error("unreadable", format!("cannot read {path}: {error}")).into());
        }
    }
    None
}

/// What goes wrong with a node's GRES even if every device file is there.
fn gres_on_any_machine(node: &Node) -> Option<Remark> {
    let objection = || {
        let supplies = Supplies::of(node)?;
        let resources = gres::merge(node, &supplies)?;
        let objection = gres::objection(node, &resources, node.line.shape());
        Ok(objection.filter(|_| supplies.autodetect.is_none()).map(|objection| objection.remark))
    };
    objection().unwrap_or_else(Some)
}
