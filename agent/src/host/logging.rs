//! Logs go to the journal, with their fields, under systemd; else to stderr.

use std::fmt::Debug;
use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};

use mill_core::text::{one_line, printable};
use tracing::field::Field;
use tracing::{Event, Level, Subscriber};
use tracing_journald::{Priority, PriorityMappings};
use tracing_subscriber::filter::filter_fn;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

pub fn start() {
    let journal = wants_journal().then(|| tracing_journald::layer().ok()).flatten().map(|layer| {
        let priorities =
            PriorityMappings { info: Priority::Informational, ..PriorityMappings::new() };
        layer
            .with_field_prefix(Some("MILL".into()))
            .with_syslog_identifier("mill-agent".into())
            .with_priority_mappings(priorities)
    });
    let stderr = journal.is_none().then_some(Stderr);
    let own =
        filter_fn(|about| about.target().starts_with("mill_") && *about.level() <= Level::INFO);
    let subscriber = tracing_subscriber::registry().with(own).with(journal).with(stderr);
    // It fails only if logging has started already.
    let _ = tracing::subscriber::set_global_default(subscriber);
}

/// True when stderr leads to the journal or nowhere, or when Slurm, which discards it, is the parent.
fn wants_journal() -> bool {
    let Ok(stderr) = nix::sys::stat::fstat(io::stderr()) else { return true };
    let is_journal = |stream| stream == format!("{}:{}", stderr.st_dev, stderr.st_ino);
    let is_null = || fs::metadata("/dev/null").is_ok_and(|null| null.rdev() == stderr.st_rdev);
    std::env::var("JOURNAL_STREAM").is_ok_and(is_journal)
        || (stderr.st_rdev != 0 && is_null())
        || super::sd_notify::is_slurm()
}

struct Stderr;

impl<S: Subscriber> Layer<S> for Stderr {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut line = String::from(match *event.metadata().level() {
            Level::ERROR => "error: ",
            Level::WARN => "warning: ",
            _ => "",
        });
        // The other fields repeat parts of the message, for searching the journal.
        event.record(&mut |field: &Field, value: &dyn Debug| {
            if field.name() == "message" {
                line += &printable(&format!("{value:?}\n"));
            }
        });
        // There is nowhere left to report that stderr is closed.
        let _ = io::stderr().write_all(line.as_bytes());
    }
}

/// Writes a line where `gcloud compute instances get-serial-port-output` shows it.
pub fn to_console(text: &str) {
    // Without blocking, so that a stuck console can't hold the boot up.
    let flags = nix::libc::O_NOCTTY | nix::libc::O_NONBLOCK;
    if let Ok(mut console) = OpenOptions::new().write(true).custom_flags(flags).open("/dev/console")
    {
        let _ = console.write_all(format!("mill-agent: {}\n", one_line(text, 1000)).as_bytes());
    }
}
