//! Asks and tells the Slurm controller, through `scontrol`.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use mill_core::text::{is_name, one_line};

use crate::host::command::Command;
use crate::slurmctl::node_state::NodeState;

/// scontrol retries a controller that is down for about ten seconds by itself.
const LIMIT: Duration = Duration::from_secs(25);
/// Keeps a list within the kernel's 128 KiB for one argument.
const NAMES_PER_CALL: usize = 1000;
/// These run to the end of their line, and may hold spaces and `=`.
const FREE_TEXT: [&str; 4] = ["Reason", "Comment", "Extra", "OS"];

/// Runs scontrol. Times in its output are seconds since the epoch.
pub async fn run(arguments: &[&str]) -> Result<String> {
    Command::new("scontrol").env("SLURM_TIME_FORMAT", "%s").args(arguments).stdout(LIMIT).await
}

/// The records of `scontrol show ...`, hidden ones included.
pub async fn show(what: &[&str]) -> Result<Vec<Record>> {
    Ok(records(&run(&[&["--all", "show"], what].concat()).await?))
}

pub async fn node(name: &str) -> Result<Record> {
    show(&["node", name]).await?.pop().with_context(|| format!("Node {name} not found"))
}

pub async fn controller_answers() -> bool {
    ping().await.is_ok()
}

/// The error is what scontrol said.
pub async fn ping() -> Result<()> {
    let reply = run(&["ping"]).await?;
    ensure!(reply.contains(" is UP"), "{reply}");
    Ok(())
}

/// Each name is checked, since Slurm would take a list or `ALL` in its place.
pub async fn update_nodes(names: &[&str], state: &str, reason: Option<&str>) -> Result<()> {
    for name in names {
        let is_one = is_name(name, "._-", 255) && !name.eq_ignore_ascii_case("all");
        ensure!(is_one, "bad node name `{}`", one_line(name, 80));
    }
    let change = format!("State={state}");
    let reason = reason.map(|reason| format!("Reason={}", one_line(reason, 500).replace('"', "'")));
    for names in names.chunks(NAMES_PER_CALL) {
        let names = format!("NodeName={}", names.join(","));
        let arguments: Vec<_> =
            ["update", &names, &change].into_iter().chain(reason.as_deref()).collect();
        run(&arguments).await.with_context(|| format!("cannot set the state to {state}"))?;
    }
    Ok(())
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Record(BTreeMap<String, String>);

impl Record {
    /// Slurm's spellings of "nothing" give `None`.
    pub fn get(&self, key: &str) -> Option<&str> {
        let value = self.0.get(key).map(String::as_str);
        value.filter(|value| !["", "(null)", "None", "Unknown", "N/A"].contains(value))
    }

    /// In seconds since the epoch.
    pub fn time(&self, key: &str) -> Option<i64> {
        self.get(key)?.parse().ok()
    }

    /// Without the `[user@time]` that Slurm appends.
    pub fn reason(&self) -> Option<&str> {
        let reason = self.get("Reason")?;
        let stamped = reason.rsplit_once(" [").filter(|(_, stamp)| stamp.contains('@'));
        Some(stamped.map_or(reason, |(text, _)| text))
    }
}

impl NodeState for Record {
    fn state(&self) -> &str {
        self.get("State").unwrap_or_default()
    }
}

pub fn records(output: &str) -> Vec<Record> {
    let record = |block: &str| {
        let mut fields = BTreeMap::new();
        for line in block.lines().map(str::trim) {
            let whole = line.split_once('=').filter(|(key, _)| FREE_TEXT.contains(key));
            let words = line.split_whitespace().filter_map(|word| word.split_once('='));
            for (key, value) in whole.into_iter().chain(words.filter(|_| whole.is_none())) {
                fields.entry(key.to_owned()).or_insert_with(|| value.to_owned());
            }
        }
        (!fields.is_empty()).then_some(Record(fields))
    };
    output.split("\n\n").filter_map(record).collect()
}

#[cfg(test)]
mod tests {
    use super::NodeState;

    #[test]
    fn a_reason_is_not_read_as_fields() {
        let output = "NodeName=n1 CoresPerSocket=2\n   State=DOWN+CLOUD ThreadsPerCore=2\n   \
                      SlurmdStartTime=None\n   Reason=mill: use Weight=1 [host@1798196400]\n\n\
                      NodeName=n2\n   State=IDLE\n\n";
        let records = super::records(output);
        assert_eq!(records.len(), 2);
        assert_eq!(records[0].reason(), Some("mill: use Weight=1"));
        assert_eq!((records[0].get("Weight"), records[0].time("SlurmdStartTime")), (None, None));
        assert!(records[0].is("CLOUD") && !records[1].is("CLOUD"));
    }
}
