"""Turns the tree into an ext4 image, and that into what Compute Engine imports."""

import math
import os
from pathlib import Path

from .tools import run

LABEL = "BURRMILL_CNS"
_BLOCK = 4096
_GIB = 1 << 30
# A disk made from the image has the image's size by default, and no Hyperdisk is smaller.
_LEAST_GIB = 4


def make_image(tree: Path, image: Path) -> None:
    sizes = [path.lstat().st_size for path in tree.rglob("*")]
    needed = sum(math.ceil(size / _BLOCK) * _BLOCK + 512 for size in sizes)
    # Compute Engine takes only whole GiB.
    gib = max(math.ceil((needed * 1.05 + (64 << 20)) / _GIB), _LEAST_GIB)
    with image.open("wb") as file:
        file.truncate(gib * _GIB)
    # mkfs copies the files' owners, which fakeroot shows as root.
    as_root = [] if os.geteuid() == 0 else ["fakeroot"]
    # The disk is never written, so it needs no journal and no reserve.
    command = [*as_root, "mkfs.ext4", "-q", "-L", LABEL, "-O", "^has_journal", "-m", "0"]
    run(*command, "-b", str(_BLOCK), "-N", str(len(sizes) + 1024), "-d", str(tree), str(image))


def make_tarball(image: Path, tarball: Path) -> None:
    run("tar", "--format=oldgnu", "--sparse", "-czf", tarball, "-C", image.parent, image.name)
