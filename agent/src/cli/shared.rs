//! Arguments that several commands take, and the runtime that they run on.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use mill_core::cluster::settings::parse;

use crate::host::Host;

#[derive(clap::Args)]
pub struct RootArg {
    /// Keep every file under DIR, and leave the running system alone
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
}

impl RootArg {
    pub fn get(&self) -> Host {
        Host::new(self.root.clone())
    }
}

#[derive(clap::Args)]
pub struct CloudTimeout {
    /// How long to keep trying to read the cloud, such as 30s or 2m
    #[arg(long, value_name = "T", default_value = "45s", value_parser = parse::duration)]
    pub timeout: Duration,
}

pub fn block_on<T>(work: impl Future<Output = T>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.context("cannot start the async runtime")?;
    let value = runtime.block_on(Box::pin(work));
    // The process is about to end, and a DNS lookup that was given up on must not hold it.
    std::mem::forget(runtime);
    Ok(value)
}
