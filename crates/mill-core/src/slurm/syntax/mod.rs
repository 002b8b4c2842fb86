//! The `Key=value` syntax that slurm.conf, gres.conf and cgroup.conf share.

mod complaint;
pub mod keys;
mod line;
pub mod number;
mod pair;
mod reader;
mod record;

pub use line::Source;
pub use pair::pairs;
pub use reader::{Parsed, read};
pub use record::{Entry, Record};
