//! What a config counts on outside its own folder, and so only a machine can confirm.

use crate::diagnostic::Diagnostic;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Need {
    /// One of Slurm's plugins, in one of the `PluginDir` folders or, with none, in Slurm's own.
    Plugin {
        file: String,
        folders: Vec<String>,
    },
    /// The same for a site's plugin, or a SPANK plugin.
    OtherPlugin {
        file: String,
        folders: Vec<String>,
    },
    /// By name or number.
    User(String),
    Folder(String),
    /// A folder that `mill-agent boot` makes if it is missing.
    WorkFolder(String),
    Program(String),
    File(String),
    /// slurm.key or slurm.jwks, which the boot or an administrator puts beside slurm.conf.
    SlurmKey,
    /// A Slurm that was built for front-end nodes.
    FrontEndBuild,
}

#[derive(Debug)]
pub(crate) struct Requirement {
    pub need: Need,
    /// Whether a compute node can do without it.
    pub is_controller_only: bool,
    /// Whether a daemon exits without it.
    pub is_fatal: bool,
    /// Marks the line. Its message says what happens if the need isn't met.
    pub consequence: Diagnostic,
}
