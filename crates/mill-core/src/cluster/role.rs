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
