//! Runs each target on its samples, and on the same few thousand changes to them each time.

use std::fs;
use std::path::Path;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, TestRunner};

/// Puts `with` in place of `length` bytes.
#[derive(Clone, Debug)]
struct Change {
    at: Index,
    length: usize,
    with: Vec<u8>,
}

fn samples(name: &str) -> Vec<Vec<u8>> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("seeds").join(name);
    let mut paths: Vec<_> =
        fs::read_dir(folder).unwrap().map(|file| file.unwrap().path()).collect();
    paths.sort();
    paths.iter().map(|path| fs::read(path).unwrap()).collect()
}

fn change(all_samples: Vec<u8>) -> impl Strategy<Value = Change> {
    let borrowed = (0..all_samples.len(), 1..24_usize)
        .prop_map(move |(at, length)| all_samples[at..].iter().take(length).copied().collect());
    let awkward = "0|65535|4294967296|18446744073709551615|-1|\"|\\|[|]|..|\r|\n|é|\u{feff}|\0";
    let awkward = select(awkward.split('|').map(Vec::from).collect::<Vec<_>>());
    (any::<Index>(), 0..4_usize, prop_oneof![borrowed, awkward, vec(any::<u8>(), 0..2)])
        .prop_map(|(at, length, with)| Change { at, length, with })
}

#[test]
fn every_target_stands_its_samples_and_changes_to_them() {
    for (name, target) in super::TARGETS {
        let samples = samples(name);
        samples.iter().for_each(|sample| target(sample));
        let cases = (select(samples.clone()), vec(change(samples.concat()), 1..5));
        let config = Config { failure_persistence: None, ..Config::with_cases(500) };
        let outcome = TestRunner::new(config).run(&cases, |(mut input, changes)| {
            for Change { at, mut length, with } in changes {
                let at = at.index(input.len() + 1);
                // A tar's blocks must stay where they are.
                if name == "bundle" {
                    length = with.len();
                }
                input.splice(at..input.len().min(at + length), with);
            }
            target(&input);
            Ok(())
        });
        assert!(outcome.is_ok(), "{name}: {}", outcome.unwrap_err());
    }
}
