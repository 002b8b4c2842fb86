//! What a machine does in its cluster.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantArray};

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[strum(parse_err_ty = String, parse_err_fn = no_such_role)]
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

fn no_such_role(_: &str) -> String {
    "use compute, control, filer or login".into()
}
