//! The config bundle: an optional `# revision` line, then base64 of a gzipped tar.

mod archive;
mod builder;
mod entry;
mod envelope;
mod folder;
pub mod hooks;
mod inflate;
mod leftovers;
mod links;
mod pack;
mod secrets;
#[cfg(test)]
mod tests;
mod tree;
mod version;

use anyhow::Result;

pub use builder::{Builder, MAX_BYTES};
pub use entry::Entry;
pub use envelope::Published;
pub(crate) use folder::is_never_packed;
pub use folder::{ConfigFolder, Omission};
pub(crate) use leftovers::is_editor_file;
pub use pack::{METADATA_VALUE_LIMIT, pack};
pub(crate) use tree::PRIVATE_FILES;
pub use tree::{Tree, has_secret_name};
pub use version::ConfigVersion;

use crate::failure::Failure;

/// The largest file that can hold a bundle within the limits.
pub const MAX_PACKED_BYTES: u64 = 96 << 20;
/// The file that holds the revision of an unpacked bundle.
pub const REVISION_FILE: &str = ".commit_id";

/// A bundle that has passed every check, in memory.
#[derive(Debug)]
pub struct Bundle {
    pub revision: String,
    /// A hash of the files, whatever their packing.
    pub digest: String,
    pub tree: Tree,
}

impl Bundle {
    /// Takes the text form, or a bare gzipped tar.
    pub fn open(packed: &[u8]) -> Result<Self> {
        let (revision, archive) = envelope::open(packed).map_err(refused)?;
        Ok(Self::new(archive::read(&archive).map_err(refused)?, revision))
    }

    pub fn version(&self) -> ConfigVersion {
        ConfigVersion { revision: self.revision.clone(), digest: Some(self.digest.clone()) }
    }

    pub fn new(tree: Tree, revision: Option<String>) -> Self {
        let digest = tree.digest();
        Self { revision: revision.unwrap_or_else(|| digest.clone()), digest, tree }
    }
}

pub fn refused(why: String) -> anyhow::Error {
    Failure::BadConfig(format!("bad config bundle: {why}")).into()
}
