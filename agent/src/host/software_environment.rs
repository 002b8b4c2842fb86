//! Reads the software disk's environment.

use std::collections::BTreeMap;

use anyhow::Result;
use mill_core::diagnostic::{Code, Finding};
use mill_core::text::environment::{self, Assignment};

use crate::host::Host;
use crate::host::command::DEFAULT_PATH;

/// For services, and so for everything.
pub const SYSTEM: &str = "/opt/etc/sysenvironment";
/// For login shells, and the jobs submitted from them.
pub const USER: &str = "/opt/etc/environment";

pub fn read(host: &Host, file: &str) -> Result<(Vec<Assignment>, Vec<Finding>)> {
    let (assignments, refused) = environment::parse(&host.read(file)?.unwrap_or_default());
    let warning = |&line| {
        Finding::warning(
            Code::SoftwareEnvironment,
            "this line is not `export NAME=value`, and is left out",
        )
        .at(file, line)
    };
    Ok((assignments, refused.iter().take(10).map(warning).collect()))
}

/// The variables that the disk sets for services.
pub fn for_services(host: &Host) -> Result<BTreeMap<String, String>> {
    let (assignments, _) = read(host, SYSTEM)?;
    let mut variables = BTreeMap::from([("PATH".to_owned(), DEFAULT_PATH.to_owned())]);
    assignments.iter().for_each(|assignment| assignment.apply(&mut variables));
    variables.retain(|name, _| assignments.iter().any(|assignment| assignment.name == *name));
    Ok(variables)
}
