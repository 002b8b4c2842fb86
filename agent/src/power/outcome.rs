//! What became of each node, told in groups.

use mill_core::diagnostic::{Code, Finding};
use mill_core::text::brief;
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum NodeResult {
    Created,
    AlreadyThere,
    Deleted,
    AlreadyGone,
    /// Its VM is newer than the request to delete it.
    Kept,
    Failed,
}

#[derive(Debug, Serialize)]
struct Group {
    outcome: NodeResult,
    reason: Option<String>,
    nodes: Vec<String>,
}

#[derive(Debug, Default, Serialize)]
pub struct Outcomes {
    results: Vec<Group>,
    findings: Vec<Finding>,
}

impl Outcomes {
    pub(super) fn add(&mut self, outcome: NodeResult, nodes: impl IntoIterator<Item = String>) {
        self.join(Group { outcome, reason: None, nodes: nodes.into_iter().collect() });
    }

    pub(super) fn fail(&mut self, nodes: impl IntoIterator<Item = String>, reason: &str) {
        self.join(Group {
            outcome: NodeResult::Failed,
            reason: Some(reason.into()),
            nodes: nodes.into_iter().collect(),
        });
    }

    pub(super) fn warn(&mut self, code: Code, message: String) {
        tracing::warn!("{message}");
        self.findings.push(Finding::warning(code, message));
    }

    /// For a finding that is in the log already.
    pub(super) fn note(&mut self, finding: Option<Finding>) {
        self.findings.extend(finding);
    }

    pub(super) fn merge(&mut self, other: Self) {
        other.results.into_iter().for_each(|group| self.join(group));
        self.findings.extend(other.findings);
    }

    fn join(&mut self, group: Group) {
        match self
            .results
            .iter_mut()
            .find(|own| (own.outcome, &own.reason) == (group.outcome, &group.reason))
        {
            Some(own) => own.nodes.extend(group.nodes),
            None if group.nodes.is_empty() => {}
            None => self.results.push(group),
        }
    }

    pub fn has_failures(&self) -> bool {
        self.results.iter().any(|group| group.outcome == NodeResult::Failed)
    }

    /// To the log rather than stdout, which under Slurm leads nowhere.
    pub fn log(&self) {
        for Group { outcome, reason, nodes } in &self.results {
            let nodes = brief(nodes);
            match outcome {
                NodeResult::Created => tracing::info!("{nodes}: created"),
                NodeResult::AlreadyThere => tracing::info!("{nodes}: already there"),
                NodeResult::Deleted => tracing::info!("{nodes}: deleted"),
                NodeResult::AlreadyGone => tracing::info!("{nodes}: already gone"),
                NodeResult::Kept => tracing::info!("{nodes}: kept, being newer than this request"),
                NodeResult::Failed => {
                    tracing::error!("{nodes}: {}", reason.as_deref().unwrap_or("failed"))
                }
            }
        }
    }
}
