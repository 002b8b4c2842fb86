"""The files under /opt/etc, which tell a node what the disk offers."""

import json
from collections.abc import Iterable
from pathlib import PurePosixPath

from . import BuildError
from .manifest import Manifest, Package, Variables


def settings(manifest: Manifest) -> dict[PurePosixPath, str]:
    """The environment, loader and module files, which depend on the manifest alone."""
    packages = manifest.packages
    # Shells get both environments, so a clash between the two counts as well.
    _merge((p, table) for p in packages for table in (p.sysenvironment, p.environment))
    files = {
        "environment": _exports(_merge((p, p.environment) for p in packages)),
        "sysenvironment": _exports(_merge((p, p.sysenvironment) for p in packages)),
    }
    for package in packages:
        if package.libraries:
            name = f"ld.so.conf.d/{package.name}-{package.version}.conf"
            files[name] = _lines(package.libraries)
        if package.module:
            files[f"modulefiles/{package.name}/{package.version}"] = _module(package)
    return {PurePosixPath("etc", name): text for name, text in files.items()}


def contents(manifest: Manifest, entries: list[dict[str, object]]) -> str:
    return json.dumps({"format": 1, "name": manifest.name, "packages": entries}, indent=2) + "\n"


def _merge(tables: Iterable[tuple[Package, Variables]]) -> Variables:
    merged: Variables = {}
    setters: dict[str, Package] = {}
    for package, variables in tables:
        for name, value in variables.items():
            earlier = merged.get(name)
            if isinstance(earlier, list) and isinstance(value, list):
                merged[name] = list(dict.fromkeys(earlier + value))
            elif earlier in (None, value):
                merged[name], setters[name] = value, package
            else:
                raise BuildError(f"{name} is set differently by {setters[name]} and {package}")
    return merged


def _exports(variables: Variables) -> str:
    return _lines(
        f"export {name}={value}"
        if isinstance(value, str)
        else f"export {name}={':'.join(value)}:${{{name}-}}"
        for name, value in variables.items()
    )


def _module(package: Package) -> str:
    commands = (
        f"setenv {name} {value}"
        if isinstance(value, str)
        else f"prepend-path {name} {':'.join(value)}"
        for name, value in package.module.items()
    )
    return _lines(
        ["#%Module", f"module-whatis {{{package}}}", f"conflict {package.name}", *commands]
    )


def _lines(lines: Iterable[str]) -> str:
    return "".join(f"{line}\n" for line in lines)
