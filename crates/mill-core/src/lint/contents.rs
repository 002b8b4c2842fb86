//! The folder's files that no node would get, or that no job should see.

use std::path::{Path, PathBuf};

use crate::bundle::hooks::{self, Fate};
use crate::bundle::{Entry, Omission, PRIVATE_FILES, Tree};
use crate::diagnostic::{Code, Finding};

pub fn check(tree: &Tree, left_out: &[(PathBuf, Omission)]) -> Vec<Finding> {
    let mut findings: Vec<_> =
        left_out.iter().map(|(path, why)| about_omission(path, why)).collect();
    findings.extend(tree.secret_files().map(secret));
    for (path, entry) in &tree.0 {
        // An administrator may put a key beside the installed config.
        if let Entry::Link(target) = entry
            && tree.find(path).is_none()
            && !is_private(target)
        {
            let message = format!(
                "{} is a link to {}, which the bundle lacks",
                path.display(),
                target.display()
            );
            findings.push(Finding::warning(Code::LinkBroken, message).in_file(path));
        }
    }
    findings
}

fn about_omission(path: &Path, omission: &Omission) -> Finding {
    let name = path.display();
    let finding = match omission {
        Omission::EditorFile => match hooks::fate(&path.to_string_lossy(), 0) {
            Fate::Skip(finding) if path.starts_with(hooks::FOLDER) => finding,
            _ => Finding::note(
                Code::FileLeftOut,
                format!("{name} is an editor's file, so it is not packed"),
            ),
        },
        Omission::Refused(why) => {
            Finding::error(Code::FileRefused, format!("{name} can't be packed: {why}"))
        }
        // As in /etc/slurm, to anyone but root.
        Omission::Unreadable(_) if is_private(path) => secret(path),
        Omission::Unreadable(error) => {
            Finding::error(Code::Unreadable, format!("cannot read {name}: {error}"))
        }
    };
    finding.in_file(path)
}

fn secret(path: &Path) -> Finding {
    let message = format!(
        "{} is secret, and any user of a VM can read the bundle; `config pack` takes it only with --with-secrets",
        path.display()
    );
    Finding::warning(Code::SecretFile, message).in_file(path)
}

fn is_private(path: &Path) -> bool {
    PRIVATE_FILES.iter().any(|name| path.ends_with(name))
}
