"""Gets one package's files into a folder of their own, and verifies them."""

import hashlib
import json
import os
import shutil
import urllib.request
from pathlib import Path

from . import BuildError
from .manifest import MOUNT_POINT, Conda, Folder, Package, Tarball
from .tools import run


def fetch(package: Package, files: Path, scratch: Path) -> dict[str, object]:
    """Makes the folder `files`, and returns the package's entry in the list of contents."""
    try:
        match source := package.source:
            case Tarball():
                facts = _tarball(source, files, scratch)
            case Conda():
                facts = _conda(package, source, files, scratch)
            case Folder():
                facts = _folder(source, files)
    except (BuildError, OSError) as error:
        raise BuildError(f"{package}: {error}") from error
    prefix = str(MOUNT_POINT / package.prefix)
    return {"name": package.name, "version": package.version, "prefix": prefix} | facts


def _verify(expected: str | None, found: str) -> None:
    if expected not in (None, found):
        raise BuildError(f"wrong checksum: the manifest has {expected}, but the source has {found}")


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _tarball(source: Tarball, files: Path, scratch: Path) -> dict[str, object]:
    archive = scratch / "tarball"
    with urllib.request.urlopen(source.location, timeout=60) as body, archive.open("wb") as file:
        shutil.copyfileobj(body, file)
    _verify(source.sha256, _sha256(archive))
    files.mkdir()
    run("tar", "-xf", archive, "-C", files, "--no-same-owner", f"--strip-components={source.strip}")
    if not any(files.iterdir()):
        raise BuildError(f"the tarball has nothing left after `strip = {source.strip}`")
    return {"source": "tarball", "sha256": source.sha256}


def _conda(package: Package, source: Conda, files: Path, scratch: Path) -> dict[str, object]:
    run(
        *("micromamba", "create", "--yes", "--quiet", "--no-pyc", "--always-copy"),
        *("--root-prefix", scratch / "conda", "--override-channels", "--channel", "conda-forge"),
        *("--prefix", files, "--relocate-prefix", MOUNT_POINT / package.prefix),
        f"{package.name}=={package.version}={source.build}",
        *source.extras,
    )
    # micromamba has verified every download against these records.
    records = [json.loads(path.read_text()) for path in sorted(files.glob("conda-meta/*.json"))]
    installed = {
        record["name"]: {key: record[key] for key in ("version", "build", "sha256")}
        for record in records
    }
    _verify(source.sha256, installed.pop(package.name.lower())["sha256"])
    shutil.rmtree(files / "conda-meta")
    return {"source": "conda-forge", "sha256": source.sha256, "dependencies": installed}


def _folder(source: Folder, files: Path) -> dict[str, object]:
    shutil.copytree(source.path, files, symlinks=True)
    digest = hashlib.sha256()
    for path in sorted(files.rglob("*")):
        if path.is_symlink():
            content = f"link {path.readlink()}"
        elif path.is_file():
            content = _sha256(path)
        else:
            continue
        digest.update(os.fsencode(f"{path.relative_to(files)}\0{content}\0"))
    _verify(source.sha256, digest.hexdigest())
    return {"source": "folder", "sha256": digest.hexdigest()}
