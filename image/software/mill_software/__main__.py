"""Builds disk.raw, disk.tar.gz and contents.json from a manifest."""

import argparse
import sys
import tempfile
from pathlib import Path, PurePosixPath

from . import BuildError, disk, index, manifest
from .fetch import fetch
from .tree import Tree


def build(manifest_path: Path, output: Path) -> None:
    wanted = manifest.load(manifest_path)
    settings = index.settings(wanted)
    output.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=output.resolve(), prefix=".build-") as name:
        scratch = Path(name)
        tree = Tree(scratch / "opt")
        entries = []
        for number, package in enumerate(wanted.packages):
            print(f"adding {package}", flush=True)
            files = scratch / f"package-{number}"
            entries.append(fetch(package, files, scratch))
            tree.move_in(str(package), files, package.prefix)
        contents = index.contents(wanted, entries)
        for path, text in (settings | {PurePosixPath("etc/contents.json"): contents}).items():
            tree.write(path, text)

        (scratch / "contents.json").write_text(contents)
        disk.make_image(tree.root, scratch / "disk.raw")
        disk.make_tarball(scratch / "disk.raw", scratch / "disk.tar.gz")
        # Only now, so that a failed build leaves the last good one.
        for product in ("contents.json", "disk.raw", "disk.tar.gz"):
            (scratch / product).replace(output / product)
    print(f"wrote {output / 'disk.raw'}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="mill_software", description=__doc__)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("output", type=Path, help="the folder to write to")
    arguments = parser.parse_args()
    try:
        build(arguments.manifest, arguments.output)
    except (BuildError, OSError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
