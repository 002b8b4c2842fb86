//! Puts rules, advice and suggestion together for one host.

use super::rules::registration::Registration;
use super::{Config, Machine, advice, suggestion};
use crate::diagnostic::Finding;
use crate::diagnostic::Remark;
use crate::formats::verdict::{Outcome, Suggestion, Verdict};
use crate::text::one_line;

pub struct Assessment {
    pub verdict: Verdict,
    /// The verdict's findings, with the lines that they mark.
    pub remarks: Vec<Remark>,
}

pub fn assess(config: &Config, host_name: &str, machine: &Machine) -> Assessment {
    let mut remarks: Vec<Remark> = config.problems().cloned().collect();
    let is_readable = !remarks.iter().any(|remark| remark.is_error());
    let mut verdict = Verdict {
        node: host_name.into(),
        slurm: Outcome::WillNotStart,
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
        let own = [registration.remarks, advice::all(&node, machine)].concat();
        let is_garbled = node.line.record.is_garbled;
        verdict.suggestion = suggestion::mend(&node, machine, &own);
        verdict.node = node.name;
        // Advice on a line that was only partly read would mislead.
        remarks.extend(own.into_iter().filter(|_| !is_garbled));
    } else if is_readable {
        let (remark, suggestion) = not_listed(config, host_name, machine);
        remarks.push(remark);
        verdict.suggestion = suggestion;
    }
    if !config.version().is_known() {
        let message = format!(
            "the rules are those of Slurm 22.05 and 24.11; {} may differ",
            config.version()
        );
        remarks.push(Finding::note("untested-version", message).into());
    }

    let remarks = tidy(remarks);
    verdict.fit = !remarks.iter().any(|remark| remark.is_error());
    verdict.findings = remarks.iter().map(|remark| remark.finding.clone()).collect();
    Assessment { verdict, remarks }
}

fn not_listed(config: &Config, host_name: &str, machine: &Machine) -> (Remark, Suggestion) {
    let (short, code) = (host_name.split('.').next().unwrap_or(host_name), "node-not-listed");
    let exits = "so slurmd exits with \"Unable to determine this slurmd's NodeName\"";
    if let Some(node) = config.node_named(short) {
        let message = format!("{short} is a NodeName, but no NodeHostname is {short}, {exits}");
        let remark = node.line.record.blame(&["NodeHostname"]).error(code, message);
        return (remark, Suggestion::default());
    }
    let message = format!("no NodeName or NodeHostname is {host_name}, {exits}");
    (Finding::error(code, message).into(), suggestion::add(config, short, machine))
}

/// Errors first, nothing twice, and nothing too long for a report.
pub(crate) fn tidy(mut remarks: Vec<Remark>) -> Vec<Remark> {
    const MAX_REMARKS: usize = 200;
    let mut seen = std::collections::HashSet::new();
    remarks
        .retain(|remark| seen.insert((remark.message.clone(), remark.file.clone(), remark.line)));
    remarks.sort_by_key(|remark| remark.severity);
    if remarks.len() > MAX_REMARKS {
        let message = format!("{} more findings are not shown", remarks.len() - MAX_REMARKS);
        remarks.truncate(MAX_REMARKS);
        remarks.push(Finding::note("more-findings", message).into());
    }
    for remark in &mut remarks {
        remark.finding.message = one_line(&remark.message, 400);
    }
    remarks
}
