//! The state that a node starts in, from its own line and any `DownNodes=` lines.

use crate::slurm::config::node::{Node, starts_like};
use crate::slurm::config::partition::lenient;
use crate::slurm::syntax::Record;

pub struct InitialState<'a> {
    pub is_cloud: bool,
    /// The line that takes it out of service.
    pub held_by: Option<&'a Record>,
    pub reason: Option<&'a str>,
}

impl<'a> InitialState<'a> {
    pub fn of(node: &Node<'a>) -> Self {
        let mut line = &node.line.record;
        let (mut state, mut reason) =
            (line.value("State").unwrap_or_default(), line.value("Reason"));
        for down in &node.config.down_nodes {
            if lenient(node.config, down.head.value()).contains(&node.name) {
                reason = down.value("Reason").or(Some("Set in slurm.conf"));
                // This replaces the whole state, so a cloud node stops being one.
                let new = down.value("State").unwrap_or("DOWN");
                if !new.eq_ignore_ascii_case("UNKNOWN") {
                    (line, state) = (down, new);
                }
            }
        }
        let is_out = ["DOWN", "DRAIN", "FAIL"].iter().any(|out| starts_like(state, out));
        Self { is_cloud: starts_like(state, "CLOUD"), held_by: is_out.then_some(line), reason }
    }
}

impl Node<'_> {
    pub fn is_cloud(&self) -> bool {
        InitialState::of(self).is_cloud
    }
}
