//! The bundle's class files.

use std::collections::BTreeMap;
use std::path::Path;

use super::machine;
use crate::bundle::{Entry, Tree};
use crate::cluster::node_class::file::ClassFile;
use crate::diagnostic::{Code, Finding, Severity};

pub struct Classes {
    by_name: BTreeMap<String, ClassFile>,
    /// The paths that might be a misnamed class, such as `nodeclass/std.gclass.txt`.
    lookalikes: Vec<String>,
}

impl Classes {
    pub fn of(tree: &Tree) -> Self {
        let read = |file_name: String| {
            // Editors leave hidden twins.
            let name = file_name.strip_suffix(".gclass").filter(|name| !name.starts_with('.'))?;
            let path = ClassFile::path(name);
            let Entry::File { contents, .. } = tree.find(Path::new(&path))? else { return None };
            Some((name.to_owned(), ClassFile::read(&path, contents)))
        };
        let by_name = tree.names_in(Path::new("nodeclass")).into_iter().filter_map(read).collect();
        let paths = tree.0.keys().map(|path| path.to_string_lossy().into_owned());
        Self {
            by_name,
            lookalikes: paths.filter(|path| path.to_ascii_lowercase().contains("class")).collect(),
        }
    }

    pub fn get(&self, name: &str) -> Option<&ClassFile> {
        self.by_name.get(name)
    }

    /// What is wrong with each class by itself, whether or not a node line uses it.
    pub fn findings(&self) -> impl Iterator<Item = Finding> {
        self.by_name.values().flat_map(|file| {
            // `elastic` makes this an error where the agent would create VMs from the class.
            let unusable = file
                .missing_machine_type()
                .map(|error| Finding { severity: Severity::Warning, ..error });
            file.findings.iter().cloned().chain(unusable).chain(machine::check(file))
        })
    }

    /// The note for a class that has no file.
    pub fn missing(&self, name: &str) -> Finding {
        let start = format!("/{}.", name.to_ascii_lowercase());
        let found = self
            .lookalikes
            .iter()
            .find(|path| format!("/{}", path.to_ascii_lowercase()).contains(&start));
        let hint = found.map(|path| format!("; should {path} have that name?")).unwrap_or_default();
        let message = format!(
            "there is no {} to compare the nodes of class {name} with{hint}",
            ClassFile::path(name)
        );
        Finding::note(Code::ClassMissing, message)
    }
}
