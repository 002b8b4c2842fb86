//! Makes `packaging/generated`, which is committed so that packing a binary needs no compiler.
//!
//! After a change to the command line, run `MILL_REGENERATE=1 cargo test --test manual`.

use std::{env, fs, io};

use clap_complete::Shell;
use clap_mangen::Man;

use crate::support::{commands, read, repository};

type Section = fn(&Man, &mut dyn io::Write) -> io::Result<()>;

/// A section's lines, without the preamble and the heading that each comes with.
fn body(man: &Man, section: Section) -> String {
    let mut bytes = Vec::new();
    section(man, &mut bytes).unwrap();
    let text = String::from_utf8(bytes).unwrap();
    let lines = text.lines().skip_while(|line| !line.starts_with(".SH")).skip(1);
    lines.map(|line| format!("{}\n", line.trim_end())).collect()
}

/// Fills in the `@NAME@` lines of the template.
fn man_page() -> String {
    let mut each = String::new();
    for (name, command) in commands() {
        let has_arguments = command.get_arguments().next().is_some();
        let man = Man::new(command.bin_name(format!("mill-agent {name}")).disable_help_flag(true));
        each += &format!(".SS \"{}\"\n", name.replace('-', "\\-"));
        each += &body(&man, Man::render_synopsis_section);
        each += &format!(".PP\n{}", body(&man, Man::render_description_section));
        if has_arguments {
            each += &body(&man, Man::render_options_section);
        }
    }
    let top = Man::new(mill_agent::command());
    read("packaging/mill-agent.1.in")
        .replace("@NAME@\n", &body(&top, Man::render_name_section))
        .replace("@OPTIONS@\n", &body(&top, Man::render_options_section))
        .replace("@COMMANDS@\n", &each)
        .replace("@EXIT_STATUS@\n", &body(&top, Man::render_extra_section))
}

fn completion(shell: Shell) -> String {
    let mut bytes = Vec::new();
    let mut command = mill_agent::command().disable_help_subcommand(true);
    clap_complete::generate(shell, &mut command, "mill-agent", &mut bytes);
    // For bash, clap_complete spells a name with a hyphen in two ways, which then never match.
    String::from_utf8(bytes).unwrap().replace("mill__subcmd__agent", "mill__agent")
}

#[test]
fn the_man_page_and_the_completions_are_current() {
    for (name, text) in [
        ("mill-agent.1", man_page()),
        ("mill-agent.bash", completion(Shell::Bash)),
        ("mill-agent.fish", completion(Shell::Fish)),
        ("mill-agent.zsh", completion(Shell::Zsh)),
    ] {
        let path = repository().join("packaging/generated").join(name);
        if env::var_os("MILL_REGENERATE").is_some() {
            fs::write(&path, &text).unwrap();
        }
        assert!(
            read(path) == text,
            "{name} is stale; run `MILL_REGENERATE=1 cargo test --test manual`"
        );
    }
}

#[test]
fn the_changelog_begins_with_this_version() {
    let version = env!("CARGO_PKG_VERSION");
    assert!(read("packaging/changelog").starts_with(&format!("mill-agent ({version}) ")));
}
