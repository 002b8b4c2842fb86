//! Checks a config with no node at hand.

mod class;
mod elastic;
mod lifetime;

use std::collections::HashMap;
use std::io;
use std::path::Path;

use crate::cluster::names;
use crate::cluster::node_class::NodeClass;
use crate::cluster::node_class::file::ClassFile;
use crate::diagnostic::Diagnostic;
use crate::diagnostic::{Finding, Severity};
use crate::slurm::assessment::tidy;
use crate::slurm::check::cluster;
use crate::slurm::node::Node;
use crate::slurm::{Config, Files, advice};

/// `all_classes` are those that have a file, whether or not a node line uses them.
pub fn lint(config: &Config, files: Files, all_classes: &[String]) -> Vec<Diagnostic> {
    // A file outside the bundle may well exist on the cluster.
    let problems = config.problems().cloned().map(|diagnostic| match diagnostic.code.as_str() {
        "include-outside" => diagnostic.with_severity(Severity::Warning),
        _ => diagnostic,
    });
    let mut diagnostics: Vec<_> = problems.chain(cluster::findings(config)).collect();

    diagnostics.extend(elastic::check(config, files));

    let mut classes = HashMap::new();
    for line in config.node_lines.iter().filter(|line| !line.record.is_garbled) {
        for name in line.names().samples() {
            let node = Node { config, line, name };
            diagnostics.extend(advice::cpus::replaced(&node));
            let ignored = advice::ignored_gres(&node).into_iter();
            diagnostics.extend(ignored.map(|diagnostic| diagnostic.with_severity(Severity::Error)));

            let Some(name) = class_of(config, &node.name) else { continue };
            let class = classes
                .entry(name.to_owned())
                .or_insert_with(|| load(name, files, &mut diagnostics));
            if let Some((class, spec)) = class {
                diagnostics.extend(class::compare(&node, class, spec));
                diagnostics.extend(lifetime::compare(&node, class, spec));
            }
        }
    }
    for unused in all_classes.iter().filter(|class| !classes.contains_key(*class)) {
        load(unused, files, &mut diagnostics);
    }
    diagnostics.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
    tidy(diagnostics)
}

fn class_of<'a>(config: &Config, node: &'a str) -> Option<&'a str> {
    names::guess_class(node, config.value("ClusterName"))
}

fn load(
    class: &str,
    files: Files,
    diagnostics: &mut Vec<Diagnostic>,
) -> Option<(ClassFile, NodeClass)> {
    let path = ClassFile::path(class);
    match files.read(Path::new(&path)) {
        Ok(text) => {
            let class = ClassFile::parse(&path, &text);
            let (spec, errors) = NodeClass::read(&class);
            diagnostics.extend(class.problems.iter().cloned().chain(errors).map(Diagnostic::from));
            return Some((class, spec));
        }
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            let message = format!("there is no {path} to compare the nodes of class {class} with");
            diagnostics.push(Finding::note("class-missing", message).into());
        }
        Err(error) => {
            diagnostics
                .push(Finding::error("unreadable", format!("cannot read {path}: {error}")).into());
        }
    }
    None
}
