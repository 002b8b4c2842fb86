//! Local accounts. Only `/etc/passwd` is asked; see `startup`.

use std::os::unix::fs::chown;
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

    pub fn take(self, path: &Path) -> Result<()> {
        chown(path, Some(self.user), Some(self.group))
            .with_context(|| format!("cannot change the owner of {}", path.display()))
    }
}

pub fn is_root() -> bool {
    geteuid().is_root()
}
