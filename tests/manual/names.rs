//! The reference's settings, finding codes and class flags.

use std::collections::BTreeSet;

use mill_core::cluster::node_class::flags;
use mill_core::diagnostic::Code;
use strum::IntoEnumIterator;

use crate::markdown::Page;
use crate::support::{Scratch, assert_same};

/// Each key with its default, for a cluster named `demo`.
fn real_settings() -> Vec<(String, Option<String>)> {
    let report = Scratch::new().json("demo");
    let settings = report["settings"].as_object().unwrap().iter();
    settings.map(|(key, own)| (key.clone(), own["value"].as_str().map(String::from))).collect()
}

#[test]
fn the_reference_has_every_setting_with_its_default() {
    let mut documented = Vec::new();
    for [keys, default, _] in Page::reference().rows(&["settings", "settings-for-new-nodes"]) {
        let default = default.literal().map(|value| value.replace("<cluster>", "demo"));
        documented.extend(keys.spans().into_iter().map(|key| (key, default.clone())));
    }
    assert_same(documented, real_settings());
}

#[test]
fn the_manual_sets_only_settings_that_exist() {
    let real = real_settings();
    let blocks = Page::all().into_iter().flat_map(|page| page.blocks);
    let text: String = blocks.map(|(_, text)| text).collect();
    let set: Vec<_> =
        text.split("_mill-").skip(1).flat_map(|rest| rest.split('=').next()).collect();
    assert!(!set.is_empty());
    for key in set {
        assert!(real.iter().any(|(known, _)| known == key), "there is no setting {key}");
    }
}

#[test]
fn the_reference_has_every_finding_code() {
    let rows = Page::reference().rows(&["findings-in-a-config", "findings-on-a-machine"]);
    let mut documented: BTreeSet<_> = rows.iter().flat_map(|[codes, _, _]| codes.spans()).collect();
    for page in ["docs/cluster-file.md", "docs/mill.md"] {
        let rows = Page::read(page).rows(&["findings"]);
        documented.extend(rows.iter().flat_map(|[codes, _]| codes.spans()));
    }
    let known = Code::iter().filter(|code| !matches!(code, Code::Unknown(_)));
    assert_same(documented, known.map(String::from));
}

#[test]
fn the_reference_has_every_class_flag() {
    let rows = Page::reference().rows(&["node-classes"]);
    let documented = rows.iter().flat_map(|[flags, _]| flags.spans());
    assert_same(documented, flags::names().map(|name| format!("--{name}")));
}
