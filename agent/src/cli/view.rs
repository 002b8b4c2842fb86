//! The report as text for people.

use std::time::Duration;

use jiff::Timestamp;
use mill_core::cluster::role::Role;
use mill_core::cluster::settings::Source;
use mill_core::formats::hardware::Hardware;
use mill_core::formats::report::{Report, Signals, Software, StepState};
use mill_core::text::{one_line, rounded};

/// Lines up columns, with `indent` before each row.
pub fn table<const N: usize>(indent: &str, rows: impl IntoIterator<Item = [String; N]>) -> String {
    let rows: Vec<_> = rows.into_iter().collect();
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
    let widths: [usize; N] = std::array::from_fn(|column| width(column).unwrap_or(0).min(60));
    let line = |row: &[String; N]| {
        let cells = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  "));
        format!("{indent}{}\n", cells.collect::<String>().trim_end())
    };
    rows.iter().map(line).collect()
}

/// How long from `earlier` to `later`; never negative.
pub fn between(earlier: Timestamp, later: Timestamp) -> String {
    rounded(later.duration_since(earlier).try_into().unwrap_or_default())
}

pub fn title(report: &Report) -> String {
    let name = report.vm.as_deref().unwrap_or("this machine");
    match (report.role, &report.cluster) {
        (Some(role), Some(cluster)) => {
            format!("{name} ({role}, cluster {cluster}): {}\n", report.headline())
        }
        _ => format!("{name}: {}\n", report.headline()),
    }
}

pub fn status(report: &Report) -> String {
    let sections = [
        facts(report),
        section("Steps", steps(report)),
        section("Settings", settings(report)),
        section("Findings", findings(report)),
    ];
    title(report) + &sections.concat()
}

pub fn section(heading: &str, body: String) -> String {
    if body.is_empty() { body } else { format!("\n{heading}\n{body}") }
}

fn facts(report: &Report) -> String {
    let (now, mut rows) = (Timestamp::now(), Vec::new());
    let mut add = |name: &str, value: Option<String>| rows.extend(value.map(|v| [name.into(), v]));
    add("started", Some(format!("{:.0} ({} ago)", report.started, between(report.started, now))));
    add(
        "waiting",
        report.waiting.as_ref().map(|waiting| {
            let (so_far, left) = (between(waiting.since, now), between(now, waiting.until));
            format!("since {:.0} ({so_far}); gives up in {left}", waiting.since)
        }),
    );
    add("time left", report.deadline.map(|end| format!("{}, until {end:.0}", between(now, end))));
    add("config", report.revision.as_ref().map(|revision| format!("revision {revision}")));
    add("hardware", report.hardware.as_ref().map(hardware));
    for mount in &report.mounts {
        add("mount", Some(format!("{} from {}", mount.mountpoint, mount.source)));
    }
    add("software", report.software.as_ref().map(software));
    add("signals", report.signals.map(signals));
    table("  ", rows)
}

pub fn steps(report: &Report) -> String {
    let rows = report.steps.iter().map(|step| {
        let took = rounded(Duration::try_from_secs_f64(step.duration_ms / 1e3).unwrap_or_default());
        let (took, detail) = match step.state {
            StepState::Running => (String::new(), "running".into()),
            StepState::Done => (took, step.detail.clone()),
            StepState::Failed => (took, format!("failed: {}", one_line(&step.detail, 100))),
        };
        [step.name.clone(), format!("{took:>7}"), detail]
    });
    table("  ", rows)
}

/// Those at their default share a paragraph, so that the whole fits one screen.
fn settings(report: &Report) -> String {
    let (mut rows, mut defaults) = (Vec::new(), Vec::<String>::new());
    for (key, setting) in &report.settings.0 {
        let Some(value) = &setting.value else { continue };
        if setting.source != Source::Default {
            rows.push([
                key.clone(),
                one_line(&value.replace('\n', "; "), 200),
                setting.source.to_string(),
            ]);
            continue;
        }
        // Only the controller makes nodes.
        if report.role != Some(Role::Control) && key.starts_with("node-") {
            continue;
        }
        match defaults.last_mut() {
            Some(line) if line.len() + key.len() + value.len() < 80 => {
                *line += &format!("  {key}={value}")
            }
            _ => defaults.push(format!("{key}={value}")),
        }
    }
    let defaults = defaults.into_iter().map(|line| ["default:".into(), line]);
    table("  ", rows) + &table("  ", defaults)
}

pub fn findings(report: &Report) -> String {
    let mut text: String = report.findings.iter().map(|finding| format!("  {finding}\n")).collect();
    if let Some(suggestion) = report.verdict.as_ref().map(|verdict| &verdict.suggestion) {
        for (file, lines) in
            [(suggestion.file(), &suggestion.slurm_conf), ("gres.conf", &suggestion.gres_conf)]
        {
            for line in lines.iter().flat_map(|lines| lines.lines()) {
                text += &format!("  fix in {file}: {line}\n");
            }
        }
    }
    text
}

pub fn shape(hardware: &Hardware) -> String {
    let Hardware { sockets, cores_per_socket, threads_per_core, .. } = hardware;
    format!("Sockets={sockets} CoresPerSocket={cores_per_socket} ThreadsPerCore={threads_per_core}")
}

pub fn hardware(hardware: &Hardware) -> String {
    let (cpus, gpus) = (hardware.cpus, hardware.gpus.len());
    format!("{} MiB, {cpus} CPUs ({}), {gpus} GPUs", hardware.memory_mib, shape(hardware))
}

fn software(software: &Software) -> String {
    let packages = software.packages.iter().map(|package| match &package.version {
        Some(version) => format!("{} {version}", package.name),
        None => package.name.clone(),
    });
    let name = software.name.as_ref().map(|name| format!(" ({name})")).unwrap_or_default();
    format!("/opt{name}: {}", packages.collect::<Vec<_>>().join(", "))
}

pub fn signals(signals: Signals) -> String {
    format!("guest attribute {}, waiter {}", signals.guest_attribute, signals.waiter)
}
