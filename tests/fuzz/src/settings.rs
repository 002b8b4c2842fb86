use mill_core::cluster::settings::elastic::{NodeDefaults, NodePlace};
use mill_core::cluster::settings::{RawSettings, Settings, keys};
use mill_core::cluster::vm::{Attributes, Vm};
use mill_core::text::environment;

use crate::files;

/// Pairs of `key=value` with blank lines between, and a software disk's environment file.
pub fn settings(input: &[u8]) {
    let [pairs, environment] = files(input);
    let pairs = pairs.split("\n\n").filter_map(|pair| pair.split_once('='));
    let attributes = pairs.map(|(key, value)| (format!("mill-{key}"), value.to_owned()));
    let vm = Vm {
        name: "c-control".into(),
        project: "p".into(),
        zone: "z-a".into(),
        instance_attributes: attributes.chain([("cluster".into(), "c".into())]).collect(),
        ..Vm::default()
    };
    let raw = RawSettings::gather(&vm, &Attributes::new());

    match Settings::check(&raw, &vm) {
        Ok(Settings { mounts, munge_secret, ssh_host_key_secret, export_to, .. }) => {
            let mounts = mounts.into_iter().flat_map(|m| [m.source, m.mountpoint, m.options]);
            let paths = raw
                .required(&keys::RUNTIME_CONFIG)
                .unwrap()
                .into_iter()
                .chain(raw.required(&keys::WAITER_PATH));
            let all = mounts.chain(paths).chain(munge_secret).chain(ssh_host_key_secret);
            all.chain(export_to.unwrap_or_default()).for_each(|text| assert_inert(&text));
        }
        Err(error) => assert!(error.to_string().starts_with("the setting `"), "{error}"),
    }
    if let Ok(place) = NodePlace::check(&raw, &vm)
        && let Ok(node) = NodeDefaults::check(&raw, &vm, &place)
    {
        [place.project, place.zone, node.image, node.subnet].iter().for_each(|t| assert_inert(t));
        assert!(!node.labels.contains_key("cluster") && !node.metadata.contains_key("cluster"));
    }

    let mut variables = Attributes::new();
    for assignment in environment::parse(&environment).0 {
        assert_eq!(assignment.to_shell().matches(char::is_control).count(), 1);
        assignment.apply(&mut variables);
    }
}

/// Means nothing to systemd, autofs, exportfs or a URL.
fn assert_inert(text: &str) {
    assert!(text.chars().all(|c| c.is_ascii_graphic() && !"%$&*?\\\"'#;()".contains(c)), "{text}");
    assert!(!text.split('/').any(|part| part == ".."), "{text}");
}
