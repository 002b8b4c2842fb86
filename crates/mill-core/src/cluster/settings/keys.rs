//! Every setting that exists, with its default. `docs/reference.md` says what each one means.

/// `{cluster}` stands for the cluster's name. An empty default is none, or one that is worked out.
pub const DEFAULTS: &[(&str, &str)] = &[
    ("role", ""),
    ("runtime-config", "runtimeconfig-{cluster}"),
    ("waiter-path", "ready"),
    ("share", "{cluster}-filer:/mill/burrmill"),
    // Short folder caching, so that a job's output shows on the login node at once.
    ("share-options", "hard,nosuid,nodev,acregmax=10,acdirmin=1,acdirmax=3"),
    ("mounts", ""),
    ("automount", "systemd"),
    ("join-timeout", ""),
    ("munge-secret", ""),
    ("hook-timeout", "1m"),
    ("export-to", ""),
    ("shared-home", "false"),
    ("ssh-host-key-secret", ""),
    ("deadline", ""),
    ("lifetime-guard", "auto"),
    ("lifetime-margin", "1h"),
    ("follow-config", "false"),
    ("node-project", ""),
    ("node-zone", ""),
    ("node-image", ""),
    ("node-subnet", "cluster-{cluster}"),
    ("node-public-address", "false"),
    ("node-tags", "{cluster}"),
    ("node-guest-attributes", "true"),
    // BurrMill's tools look for these.
    ("node-labels", "burrmill=1,disposition=t"),
    ("node-metadata", ""),
    ("node-provisioning", "spot"),
    ("node-service-account", "bm-c-compute"),
    ("node-software-disk", ""),
    ("node-software-copies", "false"),
    ("node-software-image", ""),
    ("recover-backoff", "1m"),
];
