use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use mill_core::bundle::{self, ConfigFolder, METADATA_VALUE_LIMIT};
use mill_core::failure::Failure;
use serde_json::json;

use super::lint;
use super::output::{Output, write_raw};
use crate::config::unpack::unpack;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write a config folder to standard output as a bundle
    Pack {
        /// The folder that holds slurm.conf
        dir: PathBuf,
        /// The name that nodes report for this config [default: a hash of the files]
        #[arg(long, value_name = "REV")]
        revision: Option<String>,
        /// Pack the config even if `config lint` finds errors in it
        #[arg(long)]
        no_lint: bool,
        /// Pack keys and passwords too, though any user of a VM can read the bundle
        #[arg(long)]
        with_secrets: bool,
        #[command(flatten)]
        target: lint::Target,
    },
    /// Open a bundle into a folder
    Unpack {
        /// The bundle, or - for standard input
        file: PathBuf,
        /// A folder that is new, empty or unpacked earlier
        dir: PathBuf,
    },
    /// Find mistakes in a config folder, with no node at hand
    Lint(lint::Args),
}

pub fn run(command: Command, output: Output) -> Result<ExitCode> {
    match command {
        Command::Pack { dir, revision, no_lint, with_secrets, target } => {
            let folder = ConfigFolder::read(&dir)?;
            folder.require_whole()?;
            // Lint has a warning of its own.
            refuse_secrets(&folder.tree, with_secrets, no_lint)?;
            if !no_lint {
                lint::before_packing(&folder, &target)?;
            }
            pack(&folder.tree, revision.as_deref(), output)?;
        }
        Command::Lint(args) => return lint::run(args, output),
        Command::Unpack { file, dir } => {
            let unpacked = unpack(&file, &dir)?;
            output.report(&unpacked, || format!("{}: {unpacked}\n", dir.display()))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// With `warn`, each secret that is wanted is logged.
fn refuse_secrets(tree: &bundle::Tree, are_wanted: bool, warn: bool) -> Result<()> {
    for file in tree.secret_files() {
        let risk =
            format!("{} is secret, and any user of a VM can read the bundle", file.display());
        let advice = "move it out of the folder, or add --with-secrets";
        ensure!(are_wanted, Failure::BadConfig(format!("nothing was packed: {risk}; {advice}")));
        if warn {
            tracing::warn!("{risk}");
        }
    }
    Ok(())
}

fn pack(tree: &bundle::Tree, revision: Option<&str>, output: Output) -> Result<()> {
    let packed = bundle::pack(tree, revision)?;
    if packed.len() > METADATA_VALUE_LIMIT {
        tracing::warn!(
            "the bundle is too big for metadata: {} bytes, and a value holds {METADATA_VALUE_LIMIT}. \
             Upload it to Cloud Storage, and publish gs://BUCKET/OBJECT in its place",
            packed.len()
        );
    }
    if output.json {
        return output.report(&json!({"bundle": mill_core::text::decode(&packed)}), String::new);
    }
    write_raw(&packed)
}
