"""Runs the programs that do the heavy work."""

import os
import shutil
import subprocess
from pathlib import PurePath

from . import BuildError

# An ordinary user's PATH lacks mkfs.ext4.
_PATH = f"{os.environ.get('PATH', os.defpath)}:/usr/sbin:/sbin"


def run(program: str, *arguments: str | PurePath) -> None:
    if not shutil.which(program, path=_PATH):
        raise BuildError(f"{program} is needed, and is not on the PATH")
    done = subprocess.run(
        [program, *arguments], capture_output=True, text=True, env=os.environ | {"PATH": _PATH}
    )
    if done.returncode:
        raise BuildError(f"{program} failed:\n{done.stdout}{done.stderr}".rstrip())
