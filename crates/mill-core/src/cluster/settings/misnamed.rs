//! Finds attributes and variables that were meant as settings, but that nothing reads.

use super::{Source, keys};
use crate::cluster::names::attribute;
use crate::cluster::vm::{Attributes, Vm};
use crate::diagnostic::{Code, Finding};
use crate::text::one_line;
use crate::text::spelling::near;

/// `variables` are the runtime config's, named without their `settings/`.
pub fn find(vm: &Vm, cluster: &str, variables: &Attributes) -> Vec<Finding> {
    let places = [
        (Source::Instance, &vm.instance_attributes),
        (Source::RuntimeConfig, variables),
        (Source::Project, &vm.project_attributes),
    ];
    let mut findings = Vec::new();
    for (source, entries) in places {
        let messages = entries.keys().filter_map(|name| complaint(name, source, cluster));
        findings.extend(messages.map(|message| Finding::warning(Code::SettingUnknown, message)));
    }
    findings
}

fn complaint(name: &str, source: Source, cluster: &str) -> Option<String> {
    let known = || keys::all().map(|key| key.name);
    let prefix = source.prefix(cluster);
    if let Some(key) = name.strip_prefix(&prefix) {
        let advice = match (known().any(|known| known == key), source.may_set(key)) {
            (true, true) => return None,
            (true, false) => "is ignored; only an attribute can set it".into(),
            (false, _) => match near(Parts::of(key, cluster).key.as_str(), known()) {
                Some(meant) => format!("is unknown; did you mean `{meant}`?"),
                None => "is unknown; `mill-agent status --json` lists all settings".into(),
            },
        };
        return Some(format!("the setting `{}` ({source}) {advice}", one_line(key, 128)));
    }

    let Parts { has_cluster, has_mill, key } = Parts::of(name, cluster);
    let exact = known().find(|known| *known == key);
    let setting = match (has_cluster, has_mill, source) {
        (true, true, _) | (_, true, Source::Instance) => near(&key, known()),
        // A project's attributes may be another cluster's, or another program's.
        (true, false, _) | (false, true, _) => exact,
        // Other programs may well call an attribute `role` or `deadline`.
        (false, false, Source::Instance) => exact.filter(|key| key.contains('-')),
        (false, false, _) => None,
    };
    let mut others = vec![attribute::bundle(cluster)];
    if source == Source::Instance {
        others.push(attribute::SOFTWARE_DISK.into());
    }
    let other = others.into_iter().find(|other| other != name && folded(other) == folded(name));
    let meant = setting.map(|key| format!("{prefix}{key}")).or(other)?;
    Some(format!("the {source} `{}` is ignored; name it `{meant}`", one_line(name, 128)))
}

/// A name read as `[<cluster>-][mill-]<key>`.
struct Parts {
    has_cluster: bool,
    has_mill: bool,
    key: String,
}

impl Parts {
    fn of(name: &str, cluster: &str) -> Self {
        let name = folded(name);
        let after_cluster = name.strip_prefix(&format!("{}-", folded(cluster)));
        let rest = after_cluster.unwrap_or(&name);
        let after_mill = rest.strip_prefix("mill-");
        Self {
            has_cluster: after_cluster.is_some(),
            has_mill: after_mill.is_some(),
            key: after_mill.unwrap_or(rest).into(),
        }
    }
}

/// People mix up case, and hyphens with underscores.
fn folded(name: &str) -> String {
    name.to_ascii_lowercase().replace('_', "-")
}

#[cfg(test)]
mod tests {
    use super::Source::{Instance, Project, RuntimeConfig};
    use super::*;

    #[test]
    fn a_misnamed_setting_gets_its_right_name() {
        for (source, name, advice) in [
            (Project, "qw-mill-share", "name it `qw_mill-share`"),
            (Project, "mill-share", "name it `qw_mill-share`"),
            (Project, "qw_mill_shared_home", "name it `qw_mill-shared-home`"),
            (Project, "QW_MILL-SHARE", "name it `qw_mill-share`"),
            (Project, "qw_node-zone", "name it `qw_mill-node-zone`"),
            (Project, "qw-mill-automuont", "name it `qw_mill-automount`"),
            (Project, "qw_mill-mill-share", "did you mean `share`?"),
            (Project, "qw-slurm-config", "name it `qw_slurm_config`"),
            (Instance, "qw_mill-share", "name it `mill-share`"),
            (Instance, "qw-mill-share", "name it `mill-share`"),
            (Instance, "mill_share", "name it `mill-share`"),
            (Instance, "shared-home", "name it `mill-shared-home`"),
            (Instance, "cns-disk", "name it `cns_disk`"),
            (Instance, "mill-Shared_Home", "did you mean `shared-home`?"),
            (Instance, "mill-colour", "lists all settings"),
            (RuntimeConfig, "mill-share", "did you mean `share`?"),
            (RuntimeConfig, "qw_mill-share", "did you mean `share`?"),
            (RuntimeConfig, "runtime-config", "only an attribute can set it"),
        ] {
            let message = complaint(name, source, "qw").unwrap_or_default();
            assert!(message.ends_with(advice), "{name}: {message}");
        }
    }

    #[test]
    fn right_names_and_those_of_others_draw_no_warning() {
        let own = ["mill-share", "cluster", "cns_disk", "qw_slurm_config", attribute::INHERITED];
        let others = ["role", "ssh-keys", "startup-script", "enable-oslogin", "mill", "qw"];
        for name in own.into_iter().chain(others) {
            assert_eq!(complaint(name, Instance, "qw"), None, "{name}");
        }
        let neighbours = ["hpc_mill-share", "qw-2_mill-share", "mill_mill-share", "node-image"];
        for name in neighbours.into_iter().chain(others).chain(["qw_mill-share"]) {
            assert_eq!(complaint(name, Project, "qw"), None, "{name}");
        }
    }
}
