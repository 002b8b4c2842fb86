//! What is wrong with a cluster's config whatever its machines are, though Slurm starts on it.

use super::gres;
use super::rules::{cloud_gres, obsolete};
use crate::diagnostic::Diagnostic;
use crate::slurm::Config;
use crate::slurm::config::gres::Supplies;
use crate::slurm::config::node::Node;

pub fn findings(config: &Config) -> Vec<Diagnostic> {
    let mut diagnostics = obsolete::find(config);
    diagnostics.extend(cloud_gres::samples(config).filter_map(|node| gres_on_any_machine(&node)));
    diagnostics.extend(config.gres_lines.iter().filter_map(|line| {
        let is_enabled =
            |name: &&str| config.gres_types().any(|known| known.eq_ignore_ascii_case(name));
        let name = line.name().filter(|name| !is_enabled(name))?;
        let message = format!("Slurm ignores this line, because GresTypes lacks {name}");
        Some(line.record.entry_to_mark(&["Name"]).warning("gres-not-enabled", message))
    }));
    diagnostics
}

/// What goes wrong with a node's GRES even if every device file is there.
fn gres_on_any_machine(node: &Node) -> Option<Diagnostic> {
    let rejection = || {
        let supplies = Supplies::of(node)?;
        let resources = gres::merge(node, &supplies)?;
        let rejection = gres::rejection(node, &resources, node.line.shape());
        Ok(rejection
            .filter(|_| supplies.autodetect.is_none())
            .map(|rejection| rejection.diagnostic))
    };
    rejection().unwrap_or_else(Some)
}
