//! `init`: a new cluster file, from flags and answers, or from BurrMill's.

use std::io::{self, IsTerminal, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use anyhow::{Context as _, Result, bail};
use dialoguer::Input;
use mill_core::cluster::settings::parse;
use mill_core::failure::Failure;

use super::Context;
use super::check::Verdict;
use crate::burrmill::Original;
use crate::cluster_file::{self, SUFFIX, schema, values};
use crate::output::write_stderr;
use crate::yaml::scalar;

/// What follows the name, the project and the zone in a new file.
const TEMPLATE: &str = include_str!("../cluster_file/template.yaml");

#[derive(clap::Args)]
pub struct Args {
    /// The cluster's name, with which its machines' names start
    #[arg(long, value_parser = values::cluster_name)]
    name: Option<String>,
    /// The id of the Google Cloud project
    #[arg(long, value_name = "ID", value_parser = values::project)]
    project: Option<String>,
    /// The zone of all machines and disks
    #[arg(long, value_parser = parse::zone)]
    zone: Option<String>,
    /// Convert this cluster file of BurrMill's, and say what could not be carried over
    #[arg(long, value_name = "FILE", value_hint = clap::ValueHint::FilePath)]
    from_burrmill: Option<PathBuf>,
}

struct Question {
    key: &'static str,
    prompt: &'static str,
    answer: Option<String>,
    suggestion: Option<String>,
    check: fn(&str) -> Result<String, String>,
}

pub async fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let original = args.from_burrmill.as_deref().map(read_original).transpose()?;
    let questions = questions(args, original.as_ref());
    require_terminal(&questions, context)?;

    let (mut text, mut path) = (modeline(), context.file.clone());
    for question in questions {
        let (key, answer) = (question.key, question.ask()?);
        // The name is first, so nobody answers the rest in vain.
        refuse_existing(path.get_or_insert_with(|| format!("{answer}{SUFFIX}").into()))?;
        text += &format!("{key}: {}\n", scalar(&answer));
    }
    let path = path.unwrap_or_default();
    let (rest, mut diagnostics) =
        original.map_or_else(|| (TEMPLATE.into(), Vec::new()), Original::convert);
    text += &rest;
    create(&path, &text).with_context(|| format!("cannot write {}", path.display()))?;

    diagnostics.extend(cluster_file::load(&path)?.diagnostics);
    let verdict = Verdict::new(&path, &diagnostics);
    context
        .output
        .report(&verdict, || format!("{}{}", verdict.excerpts, next_steps(&path, verdict.ok)))?;
    Ok(if verdict.ok {
        ExitCode::SUCCESS
    } else {
        Failure::exit_code(&verdict.into_error()).into()
    })
}

fn read_original(path: &Path) -> Result<Original> {
    Original::parse(&path.to_string_lossy(), &cluster_file::read(path)?).map_err(|diagnostics| {
        let verdict = Verdict::new(path, &diagnostics);
        write_stderr(&verdict.excerpts);
        verdict.into_error()
    })
}

fn questions(args: Args, original: Option<&Original>) -> [Question; 3] {
    let question = |key,
                    prompt,
                    flag: Option<String>,
                    suggestion: Option<String>,
                    check: fn(&str) -> _| {
        let valid = |text: &str| Result::<_, String>::ok(check(text));
        let answer = flag.or_else(|| valid(original?.text(key)?));
        Question { key, prompt, answer, suggestion: suggestion.as_deref().and_then(valid), check }
    };
    let zone = env::var("CLOUDSDK_COMPUTE_ZONE").unwrap_or("us-central1-a".into());
    [
        question("name", "The cluster's name", args.name, Some("hpc".into()), values::cluster_name),
        question(
            "project",
            "The project's id",
            args.project,
            env::var("CLOUDSDK_CORE_PROJECT").ok(),
            values::project,
        ),
        question("zone", "The zone", args.zone, Some(zone), parse::zone),
    ]
}

fn require_terminal(questions: &[Question], context: &Context) -> Result<()> {
    let open = questions.iter().filter(|question| question.answer.is_none());
    let flags: Vec<_> = open.map(|question| format!("--{}", question.key)).collect();
    let can_ask =
        io::stdin().is_terminal() && io::stderr().is_terminal() && !context.output.is_json();
    if !flags.is_empty() && !can_ask {
        bail!(Failure::Usage(format!("there is no terminal to ask on; give {}", flags.join(", "))));
    }
    Ok(())
}

impl Question {
    fn ask(self) -> Result<String> {
        if let Some(answer) = self.answer {
            return Ok(answer);
        }
        let mut input = Input::<String>::new().with_prompt(self.prompt);
        if let Some(suggestion) = self.suggestion {
            input = input.default(suggestion);
        }
        let answer = input
            .validate_with(|text: &String| (self.check)(text.trim()).map(drop))
            .interact_text();
        Ok(answer.context("no answer was given")?.trim().into())
    }
}

/// Only a schema that is on this computer can be named.
fn modeline() -> String {
    match Path::new(schema::INSTALLED).exists() {
        true => format!("# yaml-language-server: $schema={}\n", schema::INSTALLED),
        false => String::new(),
    }
}

fn refuse_existing(path: &Path) -> Result<()> {
    if path.symlink_metadata().is_ok() {
        bail!(
            "{} exists already, and was left as it is; name another file with --file",
            path.display()
        );
    }
    Ok(())
}

/// All or nothing, and never over another file.
fn create(path: &Path, text: &str) -> io::Result<()> {
    let folder = std::path::absolute(path)?.with_file_name("");
    let mut file = tempfile::Builder::new()
        .permissions(fs::Permissions::from_mode(0o666))
        .tempfile_in(folder)?;
    file.write_all(text.as_bytes())?;
    file.persist_noclobber(path).map(drop).map_err(|failure| failure.error)
}

fn next_steps(path: &Path, is_sound: bool) -> String {
    let (file, is_found) =
        (path.display(), cluster_file::find(None).is_ok_and(|found| found == path));
    let flag = if is_found { String::new() } else { format!(" --file {file}") };
    let first = if is_sound { "Edit it to your needs" } else { "Mend the errors above" };
    format!(
        "Wrote {file}. {first}, then:\n\n  \
         mill check{flag}   marks any mistake, offline\n  \
         mill plan{flag}    checks the project, and shows what would be made\n  \
         mill up{flag}      makes the cluster\n"
    )
}
