use std::process::ExitCode;

use anyhow::{Result, ensure};

use super::shared::{RootArg, block_on};
use crate::host::accounts;
use crate::settings::cloud;
use crate::watch;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    root: RootArg,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let root = args.root.get();
    let cloud = cloud::locate(&root)?;
    ensure!(!root.is_live() || accounts::is_root(), "only root can watch over this machine");
    match block_on(watch::run(&cloud, &root))? {}
}
