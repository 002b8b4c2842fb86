//! A new Slurm config: how it differs from the published one, and whether it would cost a job.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use mill_core::bundle::{Bundle, Entry, Tree, has_secret_name};
use mill_core::cluster::names::{attribute, class_of};
use mill_core::cluster::role::Role;
use mill_core::text::{brief, decode};
use similar::TextDiff;

use super::planner::Planner;
use crate::cluster_file::Cluster;
use crate::google::json::{name_in, text};

/// Gives the attribute's value. The same files keep the same value, however they were packed.
pub fn plan(planner: &mut Planner, cluster: &Cluster) -> Result<String> {
    let (layout, survey) = (planner.layout, planner.survey);
    let published = survey.attributes.get(&attribute::bundle(&layout.name));
    let old = published.and_then(|packed| Bundle::open(packed.as_bytes()).ok());
    let digest = Bundle::new(cluster.slurm.clone(), None).digest;
    let packed = cluster.bundle(&digest)?;
    let new = Bundle::open(packed.as_bytes())?;
    if let Some((old, published)) =
        old.as_ref().zip(published).filter(|(old, _)| old.digest == new.digest)
    {
        planner.plan.config = Some(old.version());
        return Ok(published.into());
    }

    planner.plan.config = Some(new.version());
    planner.plan.diff = old.map(|old| diff(&old.tree, &new.tree)).unwrap_or_default();
    if survey.get(&layout.machine(Role::Control)).is_some() {
        planner.plan.previous_config = published.map(Into::into);
    }
    let at_risk = survey.nodes.iter().filter(|vm| {
        vm["status"] != "TERMINATED"
            && !still_fits(cluster, text(&vm["name"]), name_in(&vm["machineType"]))
    });
    let at_risk: Vec<_> = at_risk.map(|vm| text(&vm["name"])).collect();
    if !at_risk.is_empty() {
        let why = "they are up, and their jobs would be lost; wait until Slurm has powered them \
                   down, or hasten that with `scontrol update NodeName=... State=POWER_DOWN_ASAP`";
        planner.refuse(&layout.nodes(), format!("drop or resize {}", brief(&at_risk)), why);
    }
    Ok(packed)
}

fn still_fits(cluster: &Cluster, node: &str, machine_type: &str) -> bool {
    let number = node.rsplit('-').next().and_then(|number| number.parse().ok());
    cluster.classes.iter().any(|class| {
        class_of(node, &cluster.name) == Some(&class.name)
            && number.is_some_and(|number| (1..=class.count).contains(&number))
            && class.machine_type == machine_type
    })
}

fn diff(old: &Tree, new: &Tree) -> String {
    let paths: BTreeSet<_> = old.0.keys().chain(new.0.keys()).collect();
    let changed = paths.into_iter().filter(|path| old.0.get(*path) != new.0.get(*path));
    let of_file = |path: &std::path::PathBuf| {
        let name = path.display().to_string();
        // A config that was packed by hand may hold keys.
        let is_secret = |tree: &Tree| tree.secret_files().any(|secret| secret == path);
        if has_secret_name(path) || is_secret(old) || is_secret(new) {
            return format!("--- {name}\n+++ {name}\n(not shown, since it may hold a secret)\n");
        }
        let (old, new) = (contents(old, path), contents(new, path));
        TextDiff::from_lines(&old, &new)
            .unified_diff()
            .context_radius(1)
            .header(&name, &name)
            .to_string()
    };
    changed.map(of_file).collect()
}

fn contents(tree: &Tree, path: &Path) -> String {
    match tree.0.get(path) {
        Some(Entry::File { contents, .. }) => decode(contents).into(),
        Some(Entry::Link(target)) => format!("a link to {}\n", target.display()),
        Some(Entry::Folder) | None => String::new(),
    }
}
