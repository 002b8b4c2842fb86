use proptest::prelude::*;

use super::*;
use crate::cluster::vm::Attributes;

fn attributes(pairs: &[(&str, &str)]) -> Attributes {
    pairs.iter().map(|&(key, value)| (key.into(), value.into())).collect()
}

fn vm(instance: &[(&str, &str)], project: &[(&str, &str)]) -> Vm {
    let mut instance_attributes = attributes(instance);
    instance_attributes.insert("cluster".into(), "qw".into());
    let project_attributes = attributes(project);
    Vm { name: "qw-login".into(), instance_attributes, project_attributes, ..Vm::default() }
}

fn check(instance: &[(&str, &str)]) -> Result<Settings, Failure> {
    let vm = vm(instance, &[]);
    Settings::check(&RawSettings::gather(&vm, &Attributes::new()), &vm)
}

#[test]
fn the_first_place_with_a_value_wins() {
    let vm = vm(
        &[("mill-share", " a:/1\n"), ("mill-automount", "  ")],
        &[("qw_mill-share", "c:/3"), ("qw_mill-automount", "x"), ("qw_mill-role", "filer")],
    );
    let variables = attributes(&[("share", "b:/2"), ("automount", "autofs")]);
    let raw = RawSettings::gather(&vm, &variables);
    let found = |key: &str| (raw.0[key].value.as_deref().unwrap(), raw.0[key].source);
    assert_eq!(found("share"), ("a:/1", Source::Instance));
    assert_eq!(found("automount"), ("autofs", Source::RuntimeConfig));
    assert_eq!(found("role"), ("filer", Source::Project));
    assert_eq!(found("runtime-config"), ("runtimeconfig-qw", Source::Default));
    assert_eq!(RawSettings::misnamed(&vm, &variables), []);
}

#[test]
fn a_runtime_config_cannot_name_another() {
    let variables = attributes(&[("runtime-config", "other")]);
    let raw = RawSettings::gather(&vm(&[], &[]), &variables);
    assert_eq!(raw.source(&keys::RUNTIME_CONFIG), Source::Default);
}

#[test]
fn mounts_may_not_overlap() {
    let error = check(&[("mill-mounts", "a:/x /data\r\nb:/y /mill/sub")]).unwrap_err().to_string();
    assert!(error.contains("line 2") && error.contains("overlaps the mount at /mill"), "{error}");
    assert!(check(&[("mill-mounts", "b:/y /mill"), ("mill-share", "OFF")]).is_ok());
}

#[test]
fn secrets_take_short_and_full_names() {
    assert_eq!(parse::secret("k").unwrap(), "secrets/k/versions/latest");
    assert_eq!(parse::secret("k/versions/3").unwrap(), "secrets/k/versions/3");
    assert_eq!(
        parse::secret("projects/p/secrets/k").unwrap(),
        "projects/p/secrets/k/versions/latest"
    );
}

#[test]
fn a_pasted_secret_is_not_repeated() {
    let vm = vm(&[("mill-munge-secret", "c2VjcmV0+a2V5==")], &[]);
    let raw = RawSettings::gather(&vm, &Attributes::new());
    let shown = format!("{:?} {:?}", Settings::check(&raw, &vm).unwrap_err(), raw.for_display());
    assert!(shown.contains("munge-secret") && !shown.contains("c2Vj"), "{shown}");
}

/// What a boot of the controller says of one setting.
fn complaints(key: &str, value: &str) -> Vec<String> {
    let vm = vm(&[(&format!("mill-{key}"), value)], &[]);
    let raw = RawSettings::gather(&vm, &Attributes::new());
    let findings = elastic::findings(&raw, &vm).into_iter().map(|finding| finding.message);
    findings.chain(Settings::check(&raw, &vm).err().map(|error| error.to_string())).collect()
}

#[test]
fn a_bad_value_of_any_key_is_refused_by_name() {
    for key in keys::all() {
        let complaints = complaints(key.name, "b@d !");
        let start = format!("the setting `{}` (instance attribute) is ", key.name);
        assert!(matches!(&complaints[..], [only] if only.starts_with(&start)), "{}", key.name);
    }
}

#[test]
fn every_default_passes_its_checker() {
    let raw = RawSettings::gather(&vm(&[], &[]), &Attributes::new());
    for key in keys::all() {
        assert_eq!(raw.optional(key).unwrap().is_some(), !key.default.is_empty(), "{}", key.name);
    }
    let share = raw.required(&keys::SHARE).unwrap().unwrap();
    assert_eq!(share, format!("{}:/mill/burrmill", names::filer("qw")));
}

#[test]
fn every_mistake_in_the_settings_for_new_nodes_is_found_at_once() {
    let bad = [("mill-node-zone", "us-east1"), ("mill-recover-backoff", "5"), ("cns_disk", "A")];
    let vm = vm(&bad, &[("qw_mill-node-provisioning", "spto")]);
    let findings = elastic::findings(&RawSettings::gather(&vm, &Attributes::new()), &vm);
    let named: Vec<_> = findings.iter().filter_map(|f| f.message.split('`').nth(1)).collect();
    assert_eq!(named, ["node-zone", "node-provisioning", "recover-backoff", "cns_disk"]);
}

#[test]
fn a_value_from_a_windows_file_reads_as_a_clean_one() {
    let settings = check(&[
        ("mill-shared-home", "\u{feff}true\r\n"),
        ("mill-export-to", "\u{feff}10.0.0.0/8\r\n10.1.1.1, fd20::/16\r\n"),
        ("mill-mounts", "\u{feff}# data\ra:/x /x # why\r\nb:/y\t/y ro\r\n"),
    ]);
    let settings = settings.unwrap();
    assert!(settings.shared_home);
    assert_eq!(settings.export_to.unwrap(), ["10.0.0.0/8", "10.1.1.1/32", "fd20::/16"]);
    let points: Vec<_> = settings.mounts.iter().map(|mount| &*mount.mountpoint).collect();
    assert_eq!(points, ["/mill", "/home", "/x", "/y"]);
}

#[test]
fn what_the_eye_misses_is_named() {
    for key in keys::all() {
        for value in ["\u{fffd}\u{fffd}o\0f\0f\0", "\0#\0 \0a", "a\0=\0b\0"] {
            assert!(complaints(key.name, value)[0].contains("UTF-16"), "{}", key.name);
        }
    }
    assert!(complaints("shared-home", "true\u{200b}")[0].contains("U+200B"));
    assert!(complaints("share", "qw\u{2013}filer:/x")[0].contains("U+2013"));
    let mut vm = Vm::default();
    for (name, cause) in [("q\0w\0", "UTF-16"), ("q\u{ad}w", "U+00AD")] {
        vm.instance_attributes = attributes(&[("cluster", name)]);
        assert!(vm.cluster().unwrap_err().to_string().contains(cause));
    }
}

#[test]
fn no_accepted_mount_can_escape_its_line() {
    let (line, mut accepted) = ("host:/export /data ro,vers=3", 0);
    for at in 0..=line.len() {
        for c in ('\0'..='\u{ff}').chain(['\u{2028}', '\u{feff}']) {
            let text = format!("{}{c}{}", &line[..at], &line[at..]);
            for mount in parse::more_mounts(&text, Vec::new()).unwrap_or_default() {
                let all = [mount.source, mount.mountpoint, mount.options].concat();
                let is_inert = |c: char| c.is_ascii_graphic() && !"%$&*\\\"'#;".contains(c);
                assert!(all.chars().all(is_inert), "{text:?}");
                accepted += 1;
            }
        }
    }
    assert!(accepted > 1000, "{accepted}");
}

proptest! {
    #[test]
    fn no_value_makes_a_checker_panic_or_blame_another_key(text in "\\PC*") {
        for key in keys::all() {
            for complaint in complaints(key.name, &text) {
                let start = format!("the setting `{}`", key.name);
                prop_assert!(complaint.starts_with(&start), "{complaint}");
            }
        }
    }
}
