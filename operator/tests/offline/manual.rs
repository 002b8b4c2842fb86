//! `docs/cluster-file.md`, the schema, the man page and the completions, held against the code.

use std::collections::BTreeSet;

use mill::cluster_file::keys::{Absent, KEYS};
use mill::cluster_file::{
    MAX_BYTES, MAX_CLASSES, MAX_PARTITIONS, RESERVED_SETTINGS, SAMPLE, schema,
};

use crate::program_files::{assert_current, assert_man_page_and_completions_are_current};
use crate::support::{Scratch, assert_has, cluster};

const PAGE: &str = include_str!("../../../docs/cluster-file.md");

fn section(heading: &str) -> &'static str {
    PAGE.split("\n## ").find(|section| section.starts_with(heading)).unwrap()
}

/// The cells of the section's rows that start with code.
fn rows(heading: &str) -> impl Iterator<Item = Vec<&'static str>> {
    let lines = section(heading).lines().filter(|line| line.starts_with("| `"));
    lines.map(|line| line.split('|').skip(1).map(str::trim).collect())
}

fn spans(text: &str) -> impl Iterator<Item = &str> {
    text.split('`').skip(1).step_by(2)
}

fn blocks(start: &str) -> Vec<&'static str> {
    PAGE.split("```").skip(1).step_by(2).filter_map(|block| block.strip_prefix(start)).collect()
}

#[test]
fn the_generated_files_are_current() {
    assert_man_page_and_completions_are_current(&mill::command());
    assert_current("cluster.schema.json", &format!("{:#}\n", schema::schema()));
}

#[test]
fn the_page_has_every_key_with_its_default() {
    let documented: BTreeSet<_> = rows("Keys")
        .flat_map(|row| {
            let default = spans(row[1]).next().or((row[1] == "required").then_some("required"));
            spans(row[0]).map(move |key| (key, default))
        })
        .collect();
    let real = KEYS.iter().map(|key| match key.absent {
        Absent::Required(_) => (key.path, Some("required")),
        Absent::Default(text) => (key.path, Some(text)),
        Absent::Unset => (key.path, None),
    });
    assert_eq!(documented, real.collect());
}

#[test]
fn the_page_has_each_commands_flags() {
    let program = mill::command();
    assert_eq!(rows("Commands").count(), 3);
    for row in rows("Commands") {
        let mut words = row[0].split(['`', ' ', '[', ']']).skip(1);
        let command = program.find_subcommand(words.next().unwrap()).unwrap();
        let flags = command.get_arguments().filter_map(|argument| argument.get_long());
        assert!(words.filter_map(|word| word.strip_prefix("--")).eq(flags), "{}", row[0]);
    }
}

#[test]
fn the_page_has_the_limits_and_the_reserved_settings() {
    let limits = [
        format!("| the file | {} MiB", MAX_BYTES >> 20),
        format!("| classes | {MAX_CLASSES} |"),
        format!("| partitions | {MAX_PARTITIONS} |"),
    ];
    limits.iter().for_each(|row| assert_has(section("Limits"), row));
    RESERVED_SETTINGS
        .iter()
        .for_each(|(name, _)| assert_has(section("Settings"), &format!("`{name}`")));
}

#[test]
fn the_examples_are_sound_and_check_prints_what_is_shown() {
    let [first, second] = blocks("yaml\n")[..] else { panic!("there are two examples") };
    assert_eq!(first, SAMPLE);
    assert_eq!(cluster(second).classes[1].count, 40);
    let printed = Scratch::of(&SAMPLE.replacen("count", "cuont", 1)).run("check").stdout;
    assert_eq!(blocks("\n$ mill check\n"), [printed]);
}
