//! What the last pass of `power recover` has to say of VMs that bill and do no work.

use anyhow::Result;
use mill_core::diagnostic::Finding;
use serde::{Deserialize, Serialize};

use crate::host::state_file::StateFile;
use crate::host::{Host, paths};

const FILE: StateFile = StateFile::new(paths::BILLING, 1, None);

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Billing {
    /// As of the last pass that could see the VMs.
    pub vms: Vec<Finding>,
    /// Why the last pass could not.
    pub failure: Option<Finding>,
}

impl Billing {
    /// The next pass replaces a file that can't be read.
    pub fn load(host: &Host) -> Self {
        FILE.load(host).ok().flatten().unwrap_or_default()
    }

    pub fn save(&self, host: &Host) -> Result<()> {
        FILE.save(host, self)
    }

    pub fn findings(self) -> impl Iterator<Item = Finding> {
        self.failure.into_iter().chain(self.vms)
    }
}
