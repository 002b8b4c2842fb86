//! Puts rules, advice and suggestion together for one host.

use super::{advice, requirements, suggestion};
use crate::diagnostic::{Code, Diagnostic, Finding};
use crate::formats::verdict::{SlurmDecision, Suggestion, Verdict};
use crate::slurm::check::rules::registration::Registration;
use crate::slurm::{Config, Machine};
use crate::text::one_line;

pub struct Assessment {
    pub verdict: Verdict,
    /// The verdict's findings, with the lines that they mark.
    pub diagnostics: Vec<Diagnostic>,
}

pub fn assess(config: &Config, host_name: &str, machine: &Machine) -> Assessment {
    let mut diagnostics: Vec<Diagnostic> = config.problems().cloned().collect();
    let is_readable = !diagnostics.iter().any(|diagnostic| diagnostic.is_error());
    let mut verdict = Verdict {
        node: host_name.into(),
        slurm: SlurmDecision::WillNotStart,
        reason: None,
        fit: false,
        findings: Vec::new(),
        suggestion: Suggestion::default(),
    };

    if let Some(node) = config.node(host_name) {
        let registration = Registration::of(&node, machine);
        if is_readable {
            (verdict.slurm, verdict.reason) = (registration.outcome(), registration.reason());
        }
        let own = [registration.diagnostics, advice::all(&node, machine)].concat();
        let is_garbled = node.line.record.is_garbled;
        verdict.suggestion = suggestion::fix(&node, machine, &own);
        verdict.node = node.name;
        // Advice on a line that was only partly read would mislead.
        diagnostics.extend(own.into_iter().filter(|_| !is_garbled));
    } else if is_readable {
        let (diagnostic, suggestion) = not_listed(config, host_name, machine);
        diagnostics.push(diagnostic);
        verdict.suggestion = suggestion;
    }
    let unmet = requirements::unmet(config, Some(host_name), machine.lookups);
    if unmet.is_fatal {
        (verdict.slurm, verdict.reason) = (SlurmDecision::WillNotStart, None);
    } else if unmet.is_in_doubt && verdict.slurm == SlurmDecision::Accepts {
        verdict.slurm = SlurmDecision::Unknown;
    }
    diagnostics.extend(unmet.diagnostics);
    if !config.version().is_known() {
        let message = format!(
            "the rules are those of Slurm 22.05, 24.11 and 26.05; {} may differ",
            config.version()
        );
        diagnostics.push(Finding::note(Code::UntestedVersion, message).into());
    }

    let diagnostics = tidy(diagnostics);
    verdict.fit = !diagnostics.iter().any(|diagnostic| diagnostic.is_error());
    verdict.findings = diagnostics.iter().map(|diagnostic| diagnostic.finding.clone()).collect();
    Assessment { verdict, diagnostics }
}

fn not_listed(config: &Config, host_name: &str, machine: &Machine) -> (Diagnostic, Suggestion) {
    let (short, code) = (host_name.split('.').next().unwrap_or(host_name), Code::NodeNotListed);
    let exits = "so slurmd exits with \"Unable to determine this slurmd's NodeName\"";
    if let Some(node) = config.node_named(short) {
        let message = format!("{short} is a NodeName, but no NodeHostname is {short}, {exits}");
        let diagnostic = node.line.record.entry_to_mark(&["NodeHostname"]).error(code, message);
        return (diagnostic, Suggestion::default());
    }
    let message = format!("no NodeName or NodeHostname is {host_name}, {exits}");
    (Finding::error(code, message).into(), suggestion::add(config, short, machine))
}

/// Errors first, nothing twice, and nothing too long for a report.
pub(crate) fn tidy(mut diagnostics: Vec<Diagnostic>) -> Vec<Diagnostic> {
    const MAX_FINDINGS: usize = 200;
    let mut seen = std::collections::HashSet::new();
    diagnostics.retain(|diagnostic| {
        seen.insert((diagnostic.message.clone(), diagnostic.file.clone(), diagnostic.line))
    });
    diagnostics.sort_by_key(|diagnostic| diagnostic.severity);
    if diagnostics.len() > MAX_FINDINGS {
        let message = format!("{} more findings are not shown", diagnostics.len() - MAX_FINDINGS);
        diagnostics.truncate(MAX_FINDINGS);
        diagnostics.push(Finding::note(Code::MoreFindings, message).into());
    }
    for diagnostic in &mut diagnostics {
        diagnostic.finding.message = one_line(&diagnostic.message, 400);
    }
    diagnostics
}
