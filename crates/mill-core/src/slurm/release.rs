//! A release series of Slurm. Patch levels don't change the rules that matter here.

use std::fmt;
use std::str::FromStr;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    year: u8,
    month: u8,
}

#[derive(Debug, thiserror::Error)]
#[error("a Slurm version looks like 24.11 or 24.11.5")]
pub struct BadVersion;

impl Version {
    pub const V22_05: Self = Self { year: 22, month: 5 };
    pub const V23_02: Self = Self { year: 23, month: 2 };
    pub const V23_11: Self = Self { year: 23, month: 11 };
    pub const V24_11: Self = Self { year: 24, month: 11 };
    pub const NEWEST: Self = Self::V24_11;

    /// Whether the rules were compared with this version's daemons.
    pub fn is_known(self) -> bool {
        self == Self::V22_05 || self == Self::V24_11
    }
}

impl FromStr for Version {
    type Err = BadVersion;

    fn from_str(text: &str) -> Result<Self, BadVersion> {
        let mut numbers = text.trim().split('.').map(str::parse::<u8>);
        match (numbers.next(), numbers.next()) {
            (Some(Ok(year)), Some(Ok(month @ 1..=12))) => Ok(Self { year, month }),
            _ => Err(BadVersion),
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{:02}", self.year, self.month)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_patch_level_is_dropped() {
        assert_eq!("22.05.8-4+deb12u3".parse::<Version>().unwrap().to_string(), "22.05");
        assert_eq!("24.11".parse::<Version>().unwrap(), Version::NEWEST);
        for bad in ["", "24", "24.13", "latest", "24.x"] {
            assert!(bad.parse::<Version>().is_err(), "{bad}");
        }
    }
}
