//! Makes `packaging/generated`, which is committed so that packing a binary needs no compiler.
//! The tests of both programs include this file.

use std::path::Path;
use std::{env, fs, io};

use clap::Command;
use clap_complete::Shell;
use clap_mangen::Man;

type Section = fn(&Man, &mut dyn io::Write) -> io::Result<()>;

/// The commands that do something, each with the words that name it, such as `config pack`.
pub fn commands(parent: &Command) -> Vec<(String, Command)> {
    let each = |command: &Command| match command.has_subcommands() {
        true => {
            let below = commands(command).into_iter();
            below.map(|(name, own)| (format!("{} {name}", command.get_name()), own)).collect()
        }
        false => vec![(command.get_name().to_owned(), command.clone())],
    };
    parent.get_subcommands().flat_map(each).collect()
}

/// A section's lines, without the preamble and the heading that each comes with.
fn body(man: &Man, section: Section) -> String {
    let mut bytes = Vec::new();
    section(man, &mut bytes).unwrap();
    let text = String::from_utf8(bytes).unwrap();
    let lines = text.lines().skip_while(|line| !line.starts_with(".SH")).skip(1);
    lines.map(|line| format!("{}\n", line.trim_end())).collect()
}

/// Fills in the `@NAME@` lines of the template.
fn man_page(program: &Command, template: &str) -> String {
    let mut each = String::new();
    for (name, command) in commands(program) {
        let has_arguments = command.get_arguments().next().is_some();
        let words = format!("{} {name}", program.get_name());
        let man = Man::new(command.bin_name(words).disable_help_flag(true));
        each += &format!(".SS \"{}\"\n", name.replace('-', "\\-"));
        each += &body(&man, Man::render_synopsis_section);
        each += &format!(".PP\n{}", body(&man, Man::render_description_section));
        if has_arguments {
            each += &body(&man, Man::render_options_section);
        }
    }
    let top = Man::new(program.clone());
    template
        .replace("@NAME@\n", &body(&top, Man::render_name_section))
        .replace("@OPTIONS@\n", &body(&top, Man::render_options_section))
        .replace("@COMMANDS@\n", &each)
        .replace("@EXIT_STATUS@\n", &body(&top, Man::render_extra_section))
}

fn completion(program: &Command, shell: Shell) -> String {
    let mut bytes = Vec::new();
    let mut command = program.clone().disable_help_subcommand(true);
    clap_complete::generate(shell, &mut command, program.get_name(), &mut bytes);
    // For bash, clap_complete spells a name with a hyphen in two ways, which then never match.
    String::from_utf8(bytes).unwrap().replace("mill__subcmd__agent", "mill__agent")
}

fn packaging() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../packaging"))
}

/// With `MILL_REGENERATE` set, it makes the file current first.
pub fn assert_current(name: &str, text: &str) {
    let path = packaging().join("generated").join(name);
    if env::var_os("MILL_REGENERATE").is_some() {
        fs::write(&path, text).unwrap();
    }
    assert!(
        fs::read_to_string(path).is_ok_and(|committed| committed == text),
        "{name} is stale; run `MILL_REGENERATE=1 cargo test -p {} current`",
        env!("CARGO_PKG_NAME")
    );
}

pub fn assert_man_page_and_completions_are_current(program: &Command) {
    let name = program.get_name();
    let template = fs::read_to_string(packaging().join(format!("{name}.1.in"))).unwrap();
    assert_current(&format!("{name}.1"), &man_page(program, &template));
    for shell in [Shell::Bash, Shell::Fish, Shell::Zsh] {
        assert_current(&format!("{name}.{shell}"), &completion(program, shell));
    }
}
