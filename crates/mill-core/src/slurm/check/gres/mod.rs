//! How a node's `Gres=` and gres.conf meet in slurmd, and what the controller makes of the result.

mod merge;
mod validate;

pub use merge::merge;
pub use validate::rejection;
