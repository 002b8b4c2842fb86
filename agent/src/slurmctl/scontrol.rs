//! Asks and tells the Slurm controller, through `scontrol`.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Result, ensure};

use crate::host::command::Command;

/// scontrol retries a controller that is down for about ten seconds by itself.
const LIMIT: Duration = Duration::from_secs(25);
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

pub async fn controller_answers() -> bool {
    ping().await.is_ok()
}

/// The error is what scontrol said.
pub async fn ping() -> Result<()> {
    let reply = run(&["ping"]).await?;
    ensure!(reply.contains(" is UP"), "{reply}");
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
