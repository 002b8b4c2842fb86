"""The disk's files, merged from the packages, with one owner for each."""

import stat
from pathlib import Path, PurePosixPath

from . import BuildError
from .manifest import MOUNT_POINT


class Tree:
    def __init__(self, root: Path) -> None:
        root.mkdir()
        root.chmod(0o755)
        self.root = root
        self._owners: dict[PurePosixPath, str] = {}

    def move_in(self, owner: str, source: Path, at: PurePosixPath) -> None:
        """Moves `source` to `at`. Packages may share folders, and nothing else."""
        self._make_folder(owner, at.parent)
        self._merge(owner, source, at)

    def write(self, at: PurePosixPath, text: str) -> None:
        owner = "the disk's own index"
        self._make_folder(owner, at.parent)
        file = self._claim(owner, at)
        file.write_text(text)
        file.chmod(0o644)

    def _merge(self, owner: str, source: Path, at: PurePosixPath) -> None:
        mode = source.lstat().st_mode
        if stat.S_ISDIR(mode):
            self._make_folder(owner, at)
            source.chmod(0o755)
            for child in sorted(source.iterdir()):
                self._merge(owner, child, at / child.name)
        elif stat.S_ISLNK(mode):
            source.rename(self._claim(owner, at))
        elif stat.S_ISREG(mode):
            # Every user may read it, and nothing is set-id.
            source.chmod(0o755 if mode & stat.S_IXUSR else 0o644)
            source.rename(self._claim(owner, at))
        else:
            raise BuildError(f"{owner}: {MOUNT_POINT / at} is not a file, a folder or a link")

    def _make_folder(self, owner: str, at: PurePosixPath) -> None:
        for folder in (*reversed(at.parents), at):
            path = self.root / folder
            # Writing through a link would put files in another package, or outside the tree.
            if path.is_symlink() or not path.is_dir():
                self._claim(owner, folder).mkdir()
                path.chmod(0o755)

    def _claim(self, owner: str, at: PurePosixPath) -> Path:
        if earlier := self._owners.get(at):
            raise BuildError(f"{MOUNT_POINT / at} is claimed by both {earlier} and {owner}")
        self._owners[at] = owner
        return self.root / at
