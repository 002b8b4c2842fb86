//! `mill smoke-test`: the agent's own, on the login node.

use std::process::ExitCode;

use anyhow::{Result, bail};
use mill_core::failure::Failure;
use mill_core::text::one_line;

use super::{Context, ssh};

#[derive(clap::Args)]
pub struct Args {
    /// Try only this class; may be repeated
    #[arg(long = "class", value_name = "CLASS")]
    classes: Vec<String>,
}

pub async fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let cluster = context.cluster()?;
    let mut command = vec!["sudo mill-agent smoke-test".to_owned()];
    // Only the file's own names get as far as the shell there.
    let known: Vec<_> = cluster.classes.iter().map(|class| class.name.as_str()).collect();
    for class in &args.classes {
        if !known.contains(&class.as_str()) {
            let (class, known) = (one_line(class, 60), known.join(", "));
            bail!(Failure::Usage(format!("there is no class `{class}`; there are {known}")));
        }
        command.push(format!("--class {class}"));
    }
    command.extend(context.output.is_json().then(|| "--json".into()));
    Err(ssh::connect(&cluster, "login", &command))
}
