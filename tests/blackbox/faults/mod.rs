//! The agent under faults of whole kinds. Those that are slow or need strace run with `--ignored`.

mod crowd;
mod disk;
mod limits;
mod network;
mod secrets;
