//! What a program that writes slurm.conf must know: the keys of each kind of line, and how to
//! spell a value.

use super::Version;
use super::syntax::keys::{Kind, SLURM_CONF, find};
pub use super::syntax::number::time_limit;

/// Where a key stands in slurm.conf.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Cluster,
    Node,
    Partition,
}

#[derive(Clone, Copy, Debug)]
pub struct Key {
    /// In the manual's spelling. Slurm ignores case.
    pub name: &'static str,
    /// Whether `YES` or `NO` is among its values.
    pub takes_yes_or_no: bool,
}

/// The keys that `version` reads in `scope`, less those that start another kind of line.
pub fn keys(scope: Scope, version: Version) -> impl Iterator<Item = Key> + Clone {
    let head = match scope {
        Scope::Cluster => None,
        Scope::Node => find(&SLURM_CONF, "NodeName"),
        Scope::Partition => find(&SLURM_CONF, "PartitionName"),
    };
    let table = match head.map(|key| key.kind) {
        Some(Kind::Record(table)) => table,
        _ => &SLURM_CONF,
    };
    let current = table.iter().filter(move |key| key.releases.contains(version));
    current.filter(|key| !key.name.is_empty() && !matches!(key.kind, Kind::Record(_))).map(|key| {
        let has_more_values = ["EnforcePartLimits", "OverSubscribe", "Shared"].contains(&key.name);
        Key {
            name: key.name,
            takes_yes_or_no: matches!(key.kind, Kind::Boolean) || has_more_values,
        }
    })
}

/// Whether Slurm can read `text` back as one value. Its syntax has no escape for these.
pub fn can_write(text: &str) -> bool {
    !text.contains(|c: char| c.is_control() || c == '"')
}

/// `text`, which [`can_write`] has passed, as it must follow `Key=`.
pub fn written(text: &str) -> String {
    let escaped = text.replace('\\', r"\\").replace('#', r"\#");
    if text.is_empty() || text.contains(char::is_whitespace) {
        format!("\"{escaped}\"")
    } else {
        escaped
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::slurm::Config;

    fn no_files(_: &std::path::Path) -> std::io::Result<String> {
        Err(std::io::ErrorKind::NotFound.into())
    }

    proptest! {
        #[test]
        fn a_written_value_is_read_back_whole(text in r"[a=#\\ ,+é]{1,12}") {
            let line = format!("NodeName=a Reason={} Weight=7\nTmpFS=/t\n", written(&text));
            let config = Config::parse("slurm.conf", line, Version::DEFAULT, &no_files);
            let record = &config.node_lines[0].record;
            let read = [record.value("Reason"), record.value("Weight"), config.value("TmpFS")];
            prop_assert_eq!(read, [Some(&*text), Some("7"), Some("/t")]);
        }
    }
}
