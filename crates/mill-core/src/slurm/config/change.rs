//! Whether running daemons can take a new config, or must be restarted for it.

use crate::slurm::Config;

/// No version can change these while it runs.
const FIXED: &[&str] = &["AuthType", "AuthAltTypes", "CredType", "SlurmctldPort", "SlurmdPort"];
/// From 23.11 a reconfigure starts fresh processes, so these and the nodes may change.
const FIXED_BEFORE_23_11: &[&str] = &[
    "AccountingStorageEnforce",
    "CoreSpecPlugin",
    "GresTypes",
    "JobContainerType",
    "MaxJobCount",
    "MaxNodeCount",
    "PluginDir",
    "PowerPlugin",
    "ProctrackType",
    "SchedulerParameters",
    "SchedulerType",
    "SelectType",
    "SelectTypeParameters",
    "SlurmctldHost",
    "SlurmctldParameters",
    "StateSaveLocation",
    "SwitchType",
];

pub fn needs_restart(old: &Config, new: &Config) -> bool {
    let differs = |keys: &[&str]| keys.iter().any(|key| old.values(key).ne(new.values(key)));
    differs(FIXED)
        || (!new.version().reconfigures_by_restarting()
            && (differs(FIXED_BEFORE_23_11) || nodes(old).ne(nodes(new))))
}

fn nodes(config: &Config) -> impl Iterator<Item = Option<&str>> {
    const HARDWARE: [&str; 10] = [
        "Boards",
        "CPUs",
        "CoresPerSocket",
        "Gres",
        "Procs",
        "RealMemory",
        "Sockets",
        "SocketsPerBoard",
        "ThreadsPerCore",
        "TmpDisk",
    ];
    let lines = config.node_lines().iter();
    lines.flat_map(|line| {
        HARDWARE.map(|key| line.value(key)).into_iter().chain([Some(line.record.head.value())])
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::slurm::Version;

    #[test]
    fn new_nodes_need_a_restart_only_on_old_slurm() {
        let config = |more: &str, version| {
            let text = format!("ClusterName=a\nSlurmctldHost=c\nNodeName=n1\n{more}\n");
            Config::parse("slurm.conf", text, version, &|_: &std::path::Path| {
                Err(std::io::ErrorKind::NotFound.into())
            })
        };
        for (more, expected) in [
            ("KillWait=5", [false, false]),
            ("NodeName=n2", [true, false]),
            ("SlurmctldPort=7002", [true, true]),
        ] {
            let needs = |version| needs_restart(&config("", version), &config(more, version));
            assert_eq!([Version::V22_05, Version::V24_11].map(needs), expected, "{more}");
        }
    }
}
