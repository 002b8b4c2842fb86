//! Follows symbolic links inside a tree, as the kernel will once it is on disk.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use super::entry::Entry;

const MAX_HOPS: u32 = 16;
const LEAVES: &str = "it is a link that leaves the config folder";

/// Where `path` ends up. A link that looks harmless can leave by way of another.
pub fn resolve(entries: &BTreeMap<PathBuf, Entry>, path: &Path) -> Result<PathBuf, &'static str> {
    let mut ahead: Vec<_> = path.components().rev().collect();
    let (mut here, mut hops) = (PathBuf::new(), 0);
    while let Some(part) = ahead.pop() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if here.pop() => {}
            Component::Normal(name) => {
                here.push(name);
                let Some(Entry::Link(target)) = entries.get(&here) else { continue };
                let bytes = target.as_os_str().as_bytes();
                if bytes.is_empty() || bytes.len() > 255 || bytes.contains(&0) {
                    return Err("it is a link whose target is empty, too long or malformed");
                }
                hops += 1;
                if hops > MAX_HOPS {
                    return Err("it is a link in a loop");
                }
                here.pop();
                ahead.extend(target.components().rev());
            }
            _ => return Err(LEAVES),
        }
    }
    Ok(here)
}
