"""Reads and validates a manifest."""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from . import BuildError

MOUNT_POINT = PurePosixPath("/opt")

# Text ends up in shell, Tcl and systemd files, so it is limited to what needs no quoting in any.
_NAME = r"[A-Za-z0-9][A-Za-z0-9._+-]*"
_VALUE = r"[A-Za-z0-9_./,:+=@^-]+"
_VARIABLE = r"[A-Za-z_][A-Za-z0-9_]*"
_SHA256 = r"[0-9a-f]{64}"

# A string replaces a variable. A list of folders goes in front of a search path.
Variables = dict[str, str | list[str]]


@dataclass(frozen=True)
class Tarball:
    location: str
    sha256: str
    strip: int


@dataclass(frozen=True)
class Conda:
    build: str
    sha256: str
    extras: list[str]


@dataclass(frozen=True)
class Folder:
    path: Path
    sha256: str | None


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    source: Tarball | Conda | Folder
    prefix: PurePosixPath
    module: Variables
    environment: Variables
    sysenvironment: Variables
    libraries: list[str]

    def __str__(self) -> str:
        return f"{self.name} {self.version}"


@dataclass(frozen=True)
class Manifest:
    name: str
    packages: list[Package]


class _Table:
    """A TOML table that names itself in errors, and knows which keys nobody asked for."""

    def __init__(self, where: str, content: object) -> None:
        if not isinstance(content, dict):
            raise BuildError(f"{where}: expected a table")
        self.where = where
        self.rest: dict[str, Any] = dict(content)

    def take(self, key: str, kind: type, default: object = None) -> Any:
        value = self.rest.pop(key, default)
        if value is None:
            raise BuildError(f"{self.where}: `{key}` is missing")
        if type(value) is not kind:
            raise BuildError(f"{self.where}: `{key}` must be of type {kind.__name__}")
        return value

    def text(self, key: str, pattern: str) -> str:
        return self.checked(key, self.take(key, str), pattern)

    def checked(self, key: str, value: object, pattern: str) -> str:
        if not isinstance(value, str) or not re.fullmatch(pattern, value):
            raise BuildError(f"{self.where}: `{key}` has {value!r}, which must match {pattern}")
        return value

    def finish(self) -> None:
        if self.rest:
            raise BuildError(f"{self.where}: `{next(iter(self.rest))}` is not a known key here")


def load(path: Path) -> Manifest:
    try:
        table = _Table(str(path), tomllib.loads(path.read_text()))
    except (OSError, ValueError) as error:
        raise BuildError(f"{path}: {error}") from error
    name = table.text("name", _NAME)
    packages = [
        _package(_Table(f"package {number}", entry), path.parent)
        for number, entry in enumerate(table.take("package", list), start=1)
    ]
    table.finish()
    names = [str(package) for package in packages]
    for listed in names:
        if names.count(listed) > 1:
            raise BuildError(f"{listed} is listed twice")
    return Manifest(name, packages)


def _package(table: _Table, base: Path) -> Package:
    name, version = table.text("name", _NAME), table.text("version", _NAME)
    table.where = f"{name} {version}"
    source = _source(table, base)
    prefix = PurePosixPath(
        table.checked("prefix", table.take("prefix", str, f"{name}/{version}"), _VALUE)
    )
    if prefix.is_absolute() or ".." in prefix.parts:
        raise BuildError(f"{table.where}: `prefix` must be a relative path inside {MOUNT_POINT}")

    def expand(key: str, value: object) -> str:
        if isinstance(value, str):
            value = value.replace("{prefix}", str(MOUNT_POINT / prefix))
        return table.checked(key, value, _VALUE)

    def variables(key: str) -> Variables:
        return {
            table.checked(key, variable, _VARIABLE): (
                [expand(variable, folder) for folder in value]
                if isinstance(value, list) and value
                else expand(variable, value)
            )
            for variable, value in table.take(key, dict, {}).items()
        }

    package = Package(
        name,
        version,
        source,
        prefix,
        module=variables("module"),
        environment=variables("environment"),
        sysenvironment=variables("sysenvironment"),
        libraries=[expand("libraries", folder) for folder in table.take("libraries", list, [])],
    )
    table.finish()
    return package


def _source(table: _Table, base: Path) -> Tarball | Conda | Folder:
    match [key for key in ("tarball", "conda-build", "folder") if key in table.rest]:
        case ["tarball"]:
            location = table.take("tarball", str)
            if "://" not in location:
                location = (base / location).resolve().as_uri()
            return Tarball(location, table.text("sha256", _SHA256), table.take("strip", int, 0))
        case ["conda-build"]:
            extras = [
                table.checked("conda-with", spec, rf"{_NAME}[\w.=<>*]*")
                for spec in table.take("conda-with", list, [])
            ]
            return Conda(table.text("conda-build", _NAME), table.text("sha256", _SHA256), extras)
        case ["folder"]:
            sha256 = table.text("sha256", _SHA256) if "sha256" in table.rest else None
            return Folder(base / table.take("folder", str), sha256)
        case _:
            raise BuildError(f"{table.where}: give one of `tarball`, `conda-build` and `folder`")
