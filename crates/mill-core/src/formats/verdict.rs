//! What Slurm will make of a node. This is also the format of `check --json`.

use serde::{Deserialize, Serialize};

use crate::diagnostic::Finding;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Verdict {
    /// Slurm's `NodeName`, or the host name if no line declares this host.
    pub node: String,
    pub slurm: SlurmDecision,
    /// Slurm's own text, when it drains the node.
    pub reason: Option<String>,
    /// False also where Slurm accepts a node on which jobs would fail.
    pub fit: bool,
    /// Errors first.
    pub findings: Vec<Finding>,
    pub suggestion: Suggestion,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SlurmDecision {
    Accepts,
    Drains,
    WillNotStart,
    Unknown,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Suggestion {
    /// Replaces the node's line.
    pub slurm_conf: Option<String>,
    /// Replaces all the lines that apply to those nodes.
    pub gres_conf: Option<String>,
    /// The file that holds the node's line, if slurm.conf includes it from another.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub included_file: Option<String>,
}

impl Suggestion {
    /// Where the `slurm_conf` line goes.
    pub fn file(&self) -> &str {
        self.included_file.as_deref().unwrap_or("slurm.conf")
    }
}

impl Verdict {
    /// What Slurm will do, in a few words.
    pub fn headline(&self) -> String {
        let node = &self.node;
        match (self.slurm, &self.reason) {
            (SlurmDecision::Accepts, _) if self.fit => format!("Slurm accepts {node}"),
            (SlurmDecision::Accepts, _) => {
                format!("Slurm accepts {node}, but jobs would fail on it")
            }
            (SlurmDecision::Drains, Some(reason)) => format!("Slurm drains {node}: {reason}"),
            (SlurmDecision::Drains, None) => format!("Slurm drains {node}"),
            (SlurmDecision::WillNotStart, _) => format!("Slurm will not start on {node}"),
            (SlurmDecision::Unknown, _) => format!("Slurm's verdict on {node} can't be predicted"),
        }
    }

    /// One line with the cause and the fixing line.
    pub fn summary(&self) -> String {
        let mut summary = self.headline();
        let cause = self.findings.iter().find(|finding| finding.is_error());
        if let (None, Some(cause)) = (&self.reason, cause) {
            if let (Some(file), Some(line)) = (&cause.file, cause.line) {
                summary += &format!(": {file}:{line}");
            }
            summary += &format!(": {}", cause.message);
        }
        if let Some(fix) = self.fix() {
            summary += &format!("; {fix}");
        }
        summary
    }

    /// The suggestion, in one line.
    pub fn fix(&self) -> Option<String> {
        let Suggestion { slurm_conf, gres_conf, .. } = &self.suggestion;
        let node =
            slurm_conf.iter().map(|line| format!("in {} use: {line}", self.suggestion.file()));
        let gres = gres_conf
            .iter()
            .map(|lines| format!("in gres.conf use: {}", lines.replace('\n', " and ")));
        node.chain(gres).reduce(|node, gres| format!("{node}; {gres}"))
    }
}
