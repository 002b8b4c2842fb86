//! Settings that Slurm still starts with, but no longer acts on as written.

use std::collections::HashMap;

use crate::diagnostic::{Code, Diagnostic, Finding, Severity};
use crate::slurm::release::{ALWAYS, Span, since};
use crate::slurm::syntax::{Entry, number};
use crate::slurm::{Config, Version};

use Severity::{Note, Warning};

/// In these releases this key, or this text in its value, is obsolete. A warning is what
/// Slurm logs an error about, and a note is what it drops in silence.
const OBSOLETE: &[(Span, &str, &str, Severity, &str)] = &[
    (ALWAYS, "FastSchedule", "1", Warning, "remove the line"),
    (ALWAYS, "KeepAliveTime", "", Warning, "use CommunicationParameters=keepalivetime="),
    (ALWAYS, "SbcastParameters", "", Warning, "use BcastParameters"),
    (ALWAYS, "SchedulerAuth", "", Warning, "remove it"),
    (ALWAYS, "MpiDefault", "openmpi", Warning, "use none"),
    (since(23, 2), "PrivateData", "cloud", Note, "cloud nodes are always shown"),
    (since(23, 2), "LaunchType", "", Note, "remove it"),
    (since(23, 11), "CgroupAutomount", "", Warning, "remove it"),
    (since(23, 11), "CommunicationParameters", "NoAddrCache", Warning, "remove it"),
    (since(23, 11), "SlurmctldParameters", "cloud_reg_addrs", Warning, "remove it"),
    (since(23, 11), "JobCredentialPrivateKey", "", Warning, "remove it"),
    (since(23, 11), "JobCredentialPublicCertificate", "", Warning, "remove it"),
    (
        since(23, 11),
        "RoutePlugin",
        "",
        Note,
        "remove it; route/topology is now TopologyParam=RouteTree",
    ),
    (since(23, 11), "TopologyPlugin", "topology/none", Note, "it is now called topology/default"),
    (since(24, 5), "CoreSpecPlugin", "", Warning, "remove it"),
    (since(24, 5), "ExtSensorsFreq", "", Warning, "remove it"),
    (since(24, 5), "ExtSensorsType", "", Warning, "remove it"),
    (since(24, 5), "PowerParameters", "", Warning, "remove it"),
    (since(24, 5), "PowerPlugin", "", Warning, "remove it"),
    (since(25, 5), "GetEnvTimeout", "", Warning, "remove it"),
    (since(25, 11), "AccountingStorageUser", "", Warning, "remove it"),
    (since(25, 11), "JobContainerType", "", Note, "it is now called NamespaceType"),
];
/// More than a report shows.
const MAX_FINDINGS: usize = 1000;
const REPEATABLE: &[&str] =
    &["Epilog", "EpilogSlurmctld", "FrontendName", "Prolog", "PrologSlurmctld", "SlurmctldHost"];

pub fn find(config: &Config) -> Vec<Diagnostic> {
    let (mut diagnostics, mut seen) = (Vec::new(), HashMap::new());
    for entry in config.settings.iter().chain(&config.cgroup_settings) {
        if diagnostics.len() > MAX_FINDINGS {
            break;
        }
        diagnostics.extend(obsolete(entry, config.version()));
        diagnostics.extend(placeholder(entry));
        if let Some(first) =
            seen.insert(entry.key, entry).filter(|_| !REPEATABLE.contains(&entry.key))
        {
            let message = format!("this {} replaces the one at {}", entry.key, first.place());
            diagnostics.push(entry.warning(Code::RepeatedKey, message));
        }
    }
    diagnostics.extend(short_unkillable_timeout(config));
    diagnostics
}

fn short_unkillable_timeout(config: &Config) -> Option<Diagnostic> {
    let seconds = |text| number::unsigned(text, u16::MAX.into());
    let least = 5 * config.value("MessageTimeout").and_then(seconds).unwrap_or(10);
    let entry = config
        .entry("UnkillableStepTimeout")
        .filter(|_| config.version().wants_long_unkillable_timeout())?;
    let message = format!(
        "Slurm {} wants at least {least}, five times MessageTimeout, \
         or nodes may go down after a kill",
        config.version()
    );
    (seconds(entry.value())? < least).then(|| entry.warning(Code::TimeoutTooShort, message))
}

fn obsolete(entry: &Entry, version: Version) -> Option<Diagnostic> {
    let value = entry.value().to_ascii_lowercase();
    let (_, key, text, severity, fix) = OBSOLETE.iter().find(|(span, key, text, ..)| {
        span.contains(version) && *key == entry.key && value.contains(&text.to_ascii_lowercase())
    })?;
    let what = if text.is_empty() { (*key).to_owned() } else { format!("{key}={text}") };
    let message = format!("{what} is obsolete in Slurm {version}: {fix}");
    Some(entry.mark(Finding::new(*severity, Code::OptionObsolete, message)))
}

/// BurrMill's base config is a template, with `$CLUSTER` and the like for its own tools to fill in.
fn placeholder(entry: &Entry) -> Option<Diagnostic> {
    let is_name_or_path = ["Name", "Host", "Program"].iter().any(|end| entry.key.ends_with(end));
    let message = format!("Slurm expands no variables, so `{}` is taken as written", entry.text());
    (is_name_or_path && entry.value().contains('$'))
        .then(|| entry.warning(Code::Placeholder, message))
}
