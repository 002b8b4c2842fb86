//! The kinds of failure that callers tell apart, by exit code.

/// Put one of these at the root of an error to choose its exit code. Any other error exits 1.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Failure {
    #[error("{0}")]
    Usage(String),
    /// A service stayed unreachable, so a later try may succeed.
    #[error("{0}")]
    Unreachable(String),
    /// A config bundle or a setting is wrong, and stays so until someone mends it.
    #[error("{0}")]
    BadConfig(String),
}

impl Failure {
    pub fn exit_code(error: &anyhow::Error) -> u8 {
        match error.downcast_ref() {
            Some(Self::Usage(_)) => 2,
            Some(Self::Unreachable(_)) => 69,
            Some(Self::BadConfig(_)) => 78,
            None => 1,
        }
    }
}
