//! The reference's commands, flags and exit codes, and the command lines on every page.

use clap::Arg;
use clap::error::ErrorKind;

use crate::markdown::Page;
use crate::support::{MACHINE, Scratch, assert_same, commands};

fn value_name(argument: &Arg) -> String {
    let named = argument.get_value_names().and_then(<[_]>::first);
    named.map_or_else(|| argument.get_id().as_str().to_uppercase(), ToString::to_string)
}

#[test]
fn the_reference_has_every_command_with_its_arguments() {
    let rows = Page::reference().rows(&["commands"]);
    let documented = rows.iter().flat_map(|[command, _]| command.spans());
    let real = commands().into_iter().map(|(name, command)| {
        command.get_positionals().fold(name, |words, argument| {
            let repeats = matches!(argument.get_action(), clap::ArgAction::Append);
            format!("{words} {}{}", value_name(argument), if repeats { "..." } else { "" })
        })
    });
    assert_same(documented, real);
}

#[test]
fn the_reference_has_every_flag_with_its_commands_and_default() {
    let mut documented = Vec::new();
    for [flag, owners, default, _] in Page::reference().rows(&["flags"]) {
        let owners = if owners.0 == "all" { vec![owners.0] } else { owners.spans() };
        documented.extend(owners.into_iter().map(|of| (of, flag.literal(), default.literal())));
    }
    let mut real = Vec::new();
    for (name, command) in commands().into_iter().chain([("all".into(), mill_agent::command())]) {
        for argument in command.get_arguments() {
            let Some(long) = argument.get_long() else { continue };
            let (flag, default) = match argument.get_action().takes_values() {
                true => {
                    let default = argument.get_default_values().first();
                    let default = default.map(|value| value.display().to_string());
                    (format!("--{long} {}", value_name(argument)), default)
                }
                false => (format!("--{long}"), None),
            };
            real.push((name.clone(), Some(flag), default));
        }
    }
    assert_same(documented, real);
}

#[test]
fn the_reference_and_the_help_have_every_exit_code() {
    let scratch = Scratch::starter().with("small", format!("{MACHINE}100"));
    let real = [
        "probe",
        "check --slurm-conf config/slurm.conf --node hpc-node-std-1 --hardware small",
        "no-such-command",
        "slurmconf --root root --timeout 0s",
        "config unpack small folder",
    ]
    .map(|words| scratch.run(words).code.unwrap().to_string());
    let documented = Page::reference().rows(&["exit-codes"]).into_iter().map(|[code, _]| code.0);
    assert_eq!(Vec::from_iter(documented), real);

    let help = mill_agent::command().get_after_help().unwrap().to_string();
    assert_eq!(Vec::from_iter(help.split(' ').filter(|word| word.parse::<u8>().is_ok())), real);
}

/// The arguments of each call of the agent in a line of shell.
fn calls(line: &str) -> Vec<Vec<String>> {
    let unquoted = line.replace(['\'', '"'], "");
    let words: Vec<_> = unquoted.split_whitespace().collect();
    let is_called = |&at: &usize| {
        // Not as the argument of another program, as in `journalctl -t mill-agent`.
        let before = at.checked_sub(1).map_or("", |before| words[before]);
        words[at] == "mill-agent" && !before.starts_with('-') && before != "man"
    };
    let arguments = |at: usize| {
        let own =
            words[at..].iter().take_while(|word| !word.starts_with(['<', '>', '|', '&', '#']));
        own.map(|&word| word.to_owned()).collect::<Vec<_>>()
    };
    (0..words.len()).filter(is_called).map(arguments).filter(|call| call.len() > 1).collect()
}

#[test]
fn every_command_line_in_the_manual_parses() {
    let (mut tried, mut refused) = (0, Vec::new());
    for page in Page::all() {
        // Prose may name a command without its arguments, or with placeholders.
        let loosely = [ErrorKind::MissingRequiredArgument, ErrorKind::ValueValidation];
        let mut lines: Vec<_> =
            page.spans.iter().map(|span| (span.clone(), &loosely[..])).collect();
        for (language, text) in &page.blocks {
            let text = text.replace("\\\n", " ");
            let typed = text.lines().filter(|line| language != "console" || line.starts_with('$'));
            lines.extend(typed.map(|line| (line.to_owned(), &[][..])));
        }
        for (line, excused) in lines {
            for call in calls(&line) {
                tried += 1;
                if let Err(error) = mill_agent::command().try_get_matches_from(&call)
                    && error.use_stderr()
                    && !excused.contains(&error.kind())
                {
                    refused.push(format!("{}: {line}\n{error}", page.path.display()));
                }
            }
        }
    }
    assert!(refused.is_empty(), "{}", refused.join("\n"));
    assert!(tried > 20, "only {tried} command lines were found");
}
