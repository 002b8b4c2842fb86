//! Tells by its name a file that an editor, a merge or a cautious person left beside the real one.

/// The last extension of a backup, less any number or date after it.
const BACKUP_EXTENSIONS: [&str; 18] = [
    "bak", "bk", "bkp", "bck", "backup", "orig", "original", "old", "prev", "rej", "save", "saved",
    "tmp", "copy", "disabled", "rpmnew", "rpmorig", "rpmsave",
];
/// What package managers, merge tools, file managers and sync clients put into a name.
const BACKUP_MARKS: [&str; 14] = [
    ".bak.",
    ".orig.",
    ".dpkg-",
    ".ucf-",
    "_backup_",
    "_base_",
    "_local_",
    "_remote_",
    " copy",
    "copy of ",
    "(copy",
    "(another copy",
    "conflicted copy",
    ".sync-conflict-",
];

/// A swap, lock, autosave or backup file that a program made unasked. `config pack` leaves it out.
pub fn is_editor_file(name: &str) -> bool {
    let is_vim_swap = name.starts_with('.')
        && matches!(name.as_bytes(), [.., b'.', b's', b'w', b'a'..=b'p' | b'x']);
    is_vim_swap
        || name.ends_with('~')
        || (name.starts_with('#') && name.ends_with('#'))
        || [".#", ".~lock.", ".goutputstream-"].iter().any(|start| name.starts_with(start))
        || [".swp", ".swo", ".kate-swp", "___jb_tmp___", "___jb_old___", ":Zone.Identifier"]
            .iter()
            .any(|end| name.ends_with(end))
}

/// An editor's file, or a copy by its name. A copy is packed, since a config may use it.
pub fn is_leftover(name: &str) -> bool {
    let lower = name.to_ascii_lowercase();
    let undated = lower.trim_end_matches(|c: char| c.is_ascii_digit() || ".-_:".contains(c));
    let has_extension =
        undated.rsplit_once('.').is_some_and(|(_, end)| BACKUP_EXTENSIONS.contains(&end));
    // The marks of `git mergetool` are in capitals, and lower-case ones are ordinary words.
    let has_mark = |mark: &&str| {
        if mark.starts_with('_') {
            name.contains(&mark.to_uppercase())
        } else {
            lower.contains(mark)
        }
    };
    // As in `10-a (1).sh`.
    let is_numbered = lower.split_once(" (").is_some_and(|(_, rest)| {
        rest.trim_start_matches(|c: char| c.is_ascii_digit()).starts_with(')')
    });
    is_editor_file(name) || has_extension || is_numbered || BACKUP_MARKS.iter().any(has_mark)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn editors_files_are_leftovers() {
        for name in [
            "a~",
            "a.~1~",
            "#a#",
            ".#a",
            ".a.swp",
            ".a.swn",
            "a.swp",
            ".a.kate-swp",
            "a:Zone.Identifier",
        ] {
            assert!(is_editor_file(name) && is_leftover(name), "{name}");
        }
    }

    #[test]
    fn copies_are_leftovers_that_are_packed() {
        for name in [
            "a.bak",
            "a.BAK",
            "a.sh.orig",
            "a.bak2",
            "a.old.2026-01-31",
            "a.save.1",
            "a.bak.sh",
            "a.dpkg-old",
            "a.rpmsave",
            "a.disabled",
            "a_BACKUP_123.sh",
            "a copy 2.sh",
            "a - Copy.sh",
            "a (1).sh",
        ] {
            assert!(is_leftover(name) && !is_editor_file(name), "{name}");
        }
    }

    #[test]
    fn ordinary_names_are_not() {
        for name in [
            "10-a",
            "10-a.sh",
            "10-backup",
            "10-db.backup.sh",
            "20-mount_local_ssd",
            "30-copy-keys.py",
            "cuda-12.4",
            "40-tmp",
        ] {
            assert!(!is_leftover(name), "{name}");
        }
    }
}
