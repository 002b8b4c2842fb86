//! Shows a plan, and asks whether to carry it out.

use std::io::{IsTerminal, stderr, stdin};
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use dialoguer::{Confirm, Input};
use mill_core::failure::Failure;

use crate::apply::Consent;
use crate::output::{Output, write_stderr};
use crate::plan::Plan;

#[derive(Clone, Copy, clap::Args)]
pub struct Yes {
    /// Go ahead without asking
    #[arg(short, long)]
    yes: bool,
}

impl Yes {
    /// With `word`, the operator has to type that.
    pub fn ask(self, plan: &Plan, word: Option<&str>) -> Result<Consent> {
        write_stderr(&(plan.text() + "\n"));
        if self.yes {
            return Ok(Consent::Given);
        }
        if !stdin().is_terminal() || !stderr().is_terminal() {
            bail!(Failure::Usage("there is no terminal to ask on; add --yes to go ahead".into()));
        }
        let is_agreed = match word {
            Some(word) => {
                let prompt = format!("This deletes the homes and /mill. To go ahead, type {word}");
                Input::<String>::new().with_prompt(prompt).allow_empty(true).interact_text()?.trim()
                    == word
            }
            None => Confirm::new().with_prompt("Go ahead?").default(false).interact()?,
        };
        ensure!(is_agreed, "stopped at your wish");
        Ok(Consent::GivenLate)
    }
}

pub fn refused(plan: &Plan, output: Output) -> Result<ExitCode> {
    output.report(plan, || plan.text())?;
    write_stderr("error: refused, for the reasons above\n");
    Ok(ExitCode::FAILURE)
}
