//! Plain data that any layer may use.

pub mod environment;
pub mod failure;
pub mod finding;
pub mod hardware;
pub mod instance_options;
pub mod machine_type;
pub mod mount;
pub mod node_reason;
pub mod node_state;
pub mod outlook;
pub mod report;
pub mod role;
pub mod settings;
pub mod spelling;
pub mod summary;
pub mod text;
pub mod verdict;
pub mod vm;
