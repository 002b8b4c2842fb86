//! Plain data that any layer may use.

pub mod failure;
pub mod finding;
pub mod hardware;
pub mod machine_type;
pub mod spelling;
pub mod text;
pub mod verdict;
