//! Local accounts. Only `/etc/passwd` is asked; see `startup`.

use std::fs::File;
use std::os::unix::fs::{fchown, lchown};
use std::path::Path;

use anyhow::{Context, Result};
use nix::unistd::{User, geteuid};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Owner {
    pub user: u32,
    pub group: u32,
}

impl Owner {
    /// `user:burrmill`, to whom all access to the share is squashed.
    pub const SHARE: Self = Self { user: 60004, group: 60000 };

    pub fn named(name: &str) -> Result<Self> {
        let user = User::from_name(name).ok().flatten();
        let user = user.with_context(|| format!("there is no user `{name}` in /etc/passwd"))?;
        Ok(Self { user: user.uid.as_raw(), group: user.gid.as_raw() })
    }

    pub fn chown_file(self, file: &File) -> Result<()> {
        fchown(file, Some(self.user), Some(self.group)).context("cannot change a file's owner")
    }

    /// A link is not followed: whoever owns its folder could point it anywhere.
    pub fn chown(self, path: &Path) -> Result<()> {
        lchown(path, Some(self.user), Some(self.group))
            .with_context(|| format!("cannot change the owner of {}", path.display()))
    }
}

pub fn is_root() -> bool {
    geteuid().is_root()
}
