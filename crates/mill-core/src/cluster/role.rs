//! What a machine does in its cluster.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Compute,
    Control,
    Filer,
    Login,
}

impl Role {
    pub fn from_vm_name(name: &str, cluster: &str) -> Self {
        match name.strip_prefix(cluster) {
            Some(rest) if rest.starts_with("-node-") => Self::Compute,
            Some(rest) if rest.starts_with("-control") => Self::Control,
            Some(rest) if rest.starts_with("-filer") => Self::Filer,
            _ => Self::Login,
        }
    }

    /// For reporting a failure when the cluster's name is not known.
    pub fn guess(name: &str) -> Self {
        let cluster =
            ["-node-", "-control", "-filer"].iter().find_map(|mark| name.split_once(mark));
        cluster.map_or(Self::Login, |(cluster, _)| Self::from_vm_name(name, cluster))
    }

    /// The name under which the role reports readiness.
    pub fn service(self) -> &'static str {
        match self {
            Self::Compute => "slurmd",
            Self::Control => "slurmctld",
            Self::Filer => "nfsd",
            Self::Login => "slurmconf",
        }
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Compute => "compute",
            Self::Control => "control",
            Self::Filer => "filer",
            Self::Login => "login",
        })
    }
}

impl FromStr for Role {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        [Self::Compute, Self::Control, Self::Filer, Self::Login]
            .into_iter()
            .find(|role| role.to_string().eq_ignore_ascii_case(text))
            .ok_or_else(|| "use compute, control, filer or login".into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_name_gives_the_role() {
        for (name, role) in [
            ("qw-node-l4-7", Role::Compute),
            ("qw-control-2", Role::Control),
            ("qw-filer", Role::Filer),
            ("qw-login", Role::Login),
            ("qw-nodes", Role::Login),
            ("qwx-control", Role::Login),
        ] {
            assert_eq!(Role::from_vm_name(name, "qw"), role, "{name}");
        }
    }
}
