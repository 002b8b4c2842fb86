//! Property tests of the parsers.

use std::collections::HashSet;
use std::io;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::slurm::hostlist::Hostlist;
use crate::slurm::hostlist::name_set::NameSet;
use crate::slurm::syntax::number;
use crate::slurm::{Config, Version};

fn config(text: &str) -> Config {
    let text = format!("ClusterName=c\nSlurmctldHost=h\n{text}");
    Config::parse("slurm.conf", text, Version::DEFAULT, &|_: &std::path::Path| {
        Err(io::ErrorKind::NotFound.into())
    })
}

/// A host list's text and its names, worked out the slow way. Few letters make for collisions.
fn hostlist() -> impl Strategy<Value = (String, Vec<String>)> {
    let range =
        (select(vec![0u32, 1, 8, 97]), 0..5u32, 1..4usize).prop_map(|(low, more, width)| {
            let names: Vec<_> = (low..=low + more).map(|n| format!("{n:0width$}")).collect();
            (format!("{low:0width$}-{}", low + more), names)
        });
    let piece = ("[a1]?", vec(range, 1..3));
    let item = ("n[01]?", vec(piece, 0..3), "(-x0?)?").prop_map(|(start, pieces, tail)| {
        let (mut text, mut names) = (start.clone(), vec![start]);
        for (prefix, ranges) in pieces {
            let (texts, numbers): (Vec<_>, Vec<_>) = ranges.into_iter().unzip();
            text += &format!("{prefix}[{}]", texts.join(","));
            let extend = |name: &String| -> Vec<_> {
                numbers.concat().iter().map(|number| format!("{name}{prefix}{number}")).collect()
            };
            names = names.iter().flat_map(extend).collect();
        }
        (text + &tail, names.into_iter().map(|name| name + &tail).collect::<Vec<_>>())
    });
    vec(item, 1..3).prop_map(|items| {
        let (texts, names): (Vec<_>, Vec<_>) = items.into_iter().unzip();
        (texts.join(","), names.concat())
    })
}

fn parse(text: &str) -> Hostlist {
    Hostlist::parse(text, Version::DEFAULT).unwrap()
}

proptest! {
    #[test]
    fn a_hostlist_stands_for_its_names((text, names) in hostlist(), (_, others) in hostlist()) {
        let list = parse(&text);
        prop_assert_eq!(list.names().collect::<Vec<_>>(), names.clone());
        prop_assert_eq!(list.len(), names.len() as u64);
        for name in names.iter().chain(&others) {
            let found = list.position(name).and_then(|position| list.nth(position));
            prop_assert_eq!(found.as_ref(), names.contains(name).then_some(name));
        }
    }

    #[test]
    fn a_name_set_agrees_with_expansion(lists in vec(hostlist(), 1..3), (text, asked) in hostlist()) {
        let parsed: Vec<_> = lists.iter().map(|(text, _)| parse(text)).collect();
        let all: Vec<_> = lists.iter().flat_map(|(_, names)| names).collect();
        let distinct: HashSet<_> = all.iter().copied().collect();
        let mut set = NameSet::new(parsed.iter()).ok().unwrap();

        prop_assert_eq!(set.repeats().is_empty(), distinct.len() == all.len());
        for repeat in set.repeats() {
            prop_assert!(all.iter().filter(|name| ***name == repeat.name).count() > 1);
        }
        match set.first_missing(&parse(&text)).ok().unwrap() {
            Some(name) => prop_assert!(asked.contains(&name) && !distinct.contains(&name)),
            None => prop_assert!(asked.iter().all(|name| distinct.contains(name))),
        }
    }

    #[test]
    fn numbers_read_back_in_every_base(n in any::<u32>()) {
        for text in [format!("{n}"), format!("0{n:o}"), format!("{n:#x}")] {
            prop_assert_eq!(number::unsigned(&text, u32::MAX.into()), Some(n.into()));
        }
    }

    #[test]
    fn a_value_survives_quoting_escaping_and_continuation(
        value in "[ -!#-~é]{0,12}",
        cut in 0..12usize,
        newline in "( #[a-z\\\\]{0,3})?\r?\n",
    ) {
        let escape = |text: &str| text.replace('\\', r"\\").replace('#', r"\#");
        let (front, back) = value.split_at(value.char_indices().nth(cut).map_or(0, |(at, _)| at));
        let text = format!("rebootPROGRAM = \"{}\\{newline}{}\"{newline}", escape(front), escape(back));
        let config = config(&text);
        prop_assert_eq!(config.problems().count(), 0);
        prop_assert_eq!(config.value("RebootProgram"), Some(value.as_str()));
    }
}
