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
    Settings::check(&RawSettings::gather(&vm, "qw", &Attributes::new()).0, &vm)
}

#[test]
fn the_first_place_with_a_value_wins() {
    let vm = vm(
        &[("mill-share", " a:/1\n"), ("mill-automount", "  ")],
        &[("qw_mill-share", "c:/3"), ("qw_mill-automount", "x"), ("qw_mill-role", "filer")],
    );
    let variables = attributes(&[("share", "b:/2"), ("automount", "autofs")]);
    let (raw, findings) = RawSettings::gather(&vm, "qw", &variables);
    let found = |key: &str| (raw.0[key].value.as_deref().unwrap(), raw.0[key].source);
    assert_eq!(found("share"), ("a:/1", Source::Instance));
    assert_eq!(found("automount"), ("autofs", Source::RuntimeConfig));
    assert_eq!(found("role"), ("filer", Source::Project));
    assert_eq!(found("runtime-config"), ("runtimeconfig-qw", Source::Default));
    assert_eq!(findings, []);
}

#[test]
fn a_runtime_config_cannot_name_another() {
    let variables = attributes(&[("runtime-config", "other")]);
    let (raw, findings) = RawSettings::gather(&vm(&[], &[]), "qw", &variables);
    assert!(raw.is_default("runtime-config"));
    assert!(findings[0].message.contains("only an attribute"));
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
    let (raw, _) = RawSettings::gather(&vm, "qw", &Attributes::new());
    let shown = format!("{:?} {:?}", Settings::check(&raw, &vm).unwrap_err(), raw.for_display());
    assert!(shown.contains("munge-secret") && !shown.contains("c2Vj"), "{shown}");
}

proptest! {
    #[test]
    fn no_accepted_mount_can_escape_its_line(text in "(h:/| /|[a-z/,=]|\\PC|\n){0,12}") {
        for mount in parse::more_mounts(&text, Vec::new()).unwrap_or_default() {
            let all = [mount.source, mount.mountpoint, mount.options].concat();
            prop_assert!(all.chars().all(|c| c.is_ascii_graphic() && !"%$&*\\\"'#;".contains(c)));
        }
    }

    #[test]
    fn any_value_is_accepted_or_refused_by_name(index in 0..keys::DEFAULTS.len(), text in "\\PC*") {
        let key = keys::DEFAULTS[index].0;
        if let Err(error) = check(&[(&format!("mill-{key}"), &text)]) {
            prop_assert!(error.to_string().contains(key));
        }
    }
}
