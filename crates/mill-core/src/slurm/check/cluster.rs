//! What is wrong with a cluster's config whatever its machines are, though Slurm starts on it.

use super::machine::Lookups;
use super::rules::{cloud_gres, obsolete};
use super::{gres, jobs, requirements};
use crate::diagnostic::{Code, Diagnostic, Finding};
use crate::slurm::Config;
use crate::slurm::config::gres::GresEntries;
use crate::slurm::config::node::Node;

pub fn findings(config: &Config) -> Vec<Diagnostic> {
    let mut diagnostics = obsolete::find(config);
    diagnostics.extend(requirements::unmet(config, None, Lookups::NONE).diagnostics);
    diagnostics.extend(jobs::obstacles(config));
    diagnostics.extend(gres_of_all_nodes(config));
    diagnostics.extend(config.gres_lines.iter().filter_map(|line| {
        let is_enabled =
            |name: &&str| config.gres_types().any(|known| known.eq_ignore_ascii_case(name));
        let name = line.name().filter(|name| !is_enabled(name))?;
        let message = format!("Slurm ignores this line, because GresTypes lacks {name}");
        Some(line.record.entry_to_mark(&["Name"]).warning(Code::GresNotEnabled, message))
    }));
    diagnostics
}

fn gres_of_all_nodes(config: &Config) -> Vec<Diagnostic> {
    let mut diagnostics: Vec<_> =
        cloud_gres::samples(config).filter_map(|node| gres_on_any_machine(&node)).collect();
    let Some(index) = cloud_gres::index_if_needed(config) else { return diagnostics };
    // The other nodes work, so these are warnings.
    for group in cloud_gres::groups(config, &index) {
        let node = &index.nodes[group[0]];
        let Some(mut fault) = gres_on_any_machine(node) else { continue };
        if !diagnostics.iter().any(|known| known.finding == fault.finding) {
            let (nodes, first) = (index.describe(&group), node.name());
            let message = format!(
                "gres.conf doesn't cover the Gres of {nodes}, which will be drained or not start; on {first}, {}",
                fault.message
            );
            let Finding { file, line, .. } = fault.finding;
            fault.finding =
                Finding { file, line, ..Finding::warning(Code::GresUncovered, message) };
            diagnostics.push(fault);
        }
    }
    diagnostics
}

/// What goes wrong with a node's GRES even if every device file is there.
fn gres_on_any_machine(node: &Node) -> Option<Diagnostic> {
    let rejection = || {
        let gres_entries = GresEntries::of(node)?;
        let resources = gres::merge(node, &gres_entries)?;
        let rejection = gres::rejection(node, &resources, node.line.shape());
        Ok(rejection
            .filter(|_| gres_entries.autodetect.is_none())
            .map(|rejection| rejection.diagnostic))
    };
    rejection().unwrap_or_else(Some)
}
