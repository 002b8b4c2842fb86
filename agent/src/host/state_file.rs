//! The JSON files in which the agent keeps its state.

use std::os::unix::fs::MetadataExt;

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Host;

/// A state file's place, and the `format` that this agent writes into it.
pub struct StateFile {
    path: &'static str,
    /// `None` if the value has a `format` field of its own.
    format: Option<u32>,
    /// The one user, beside root, who may read the file. `None` if all may.
    reader: Option<&'static str>,
}

#[derive(Serialize)]
struct Stamped<'a, T> {
    #[serde(skip_serializing_if = "Option::is_none")]
    format: Option<u32>,
    #[serde(flatten)]
    value: &'a T,
}

#[derive(Deserialize)]
struct Header {
    /// Release 0.1.0 wrote none into `watch.json` and `recover.json`.
    format: Option<u32>,
}

impl StateFile {
    /// `reader` is the one user, beside root, who may read the file. With `None`, all may.
    pub const fn new(path: &'static str, format: u32, reader: Option<&'static str>) -> Self {
        Self { path, format: Some(format), reader }
    }

    /// For a public format, which has its own `format` field and opens whatever that says.
    pub const fn self_describing(path: &'static str) -> Self {
        Self { path, format: None, reader: None }
    }

    /// `None` if there is no such file.
    pub fn load<T: DeserializeOwned>(&self, host: &Host) -> Result<Option<T>> {
        let Some(text) = host.read(self.path)? else { return Ok(None) };
        let parse = || {
            if let Some(known) = self.format {
                let found = serde_json::from_str::<Header>(&text)?.format.unwrap_or(known);
                ensure!(found <= known, "a newer mill-agent wrote it, in format {found}");
            }
            Ok(Some(serde_json::from_str(&text)?))
        };
        parse().with_context(|| format!("cannot read {}", host.path(self.path).display()))
    }

    pub fn remove(&self, host: &Host) -> Result<()> {
        host.remove(self.path).map(drop)
    }

    /// Replaces the file in one step.
    pub fn save<T: Serialize>(&self, host: &Host, value: &T) -> Result<()> {
        let text = serde_json::to_string_pretty(&Stamped { format: self.format, value })? + "\n";
        let written = match self.reader {
            Some(user) => host.write_for(user, self.path, &text),
            None => host.write(self.path, &text),
        };
        written.map(drop)
    }

    /// Closes a file that an earlier release left for all to read.
    pub fn restrict(&self, host: &Host) -> Result<()> {
        let is_open = host.path(self.path).metadata().is_ok_and(|file| file.mode() & 0o007 != 0);
        if let Some(user) = self.reader.filter(|_| is_open)
            && let Some(text) = host.read(self.path)?
        {
            host.write_for(user, self.path, &text)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct State {
        count: u32,
    }

    #[test]
    fn a_file_opens_unless_its_format_is_newer() {
        let folder = tempfile::tempdir().unwrap();
        let (host, file) = (Host::new(Some(folder.path().into())), StateFile::new("/s", 1, None));
        assert_eq!(file.load::<State>(&host).unwrap(), None);

        file.save(&host, &State { count: 1 }).unwrap();
        assert!(host.read("/s").unwrap().unwrap().contains(r#""format": 1"#));
        assert_eq!(file.load(&host).unwrap(), Some(State { count: 1 }));

        host.write("/s", r#"{"count": 2}"#).unwrap();
        assert_eq!(file.load(&host).unwrap(), Some(State { count: 2 }));

        host.write("/s", r#"{"format": 2, "count": 3}"#).unwrap();
        let error = file.load::<State>(&host).unwrap_err();
        assert!(format!("{error:#}").contains("a newer mill-agent wrote it"));
    }
}
