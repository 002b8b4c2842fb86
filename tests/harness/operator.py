"""`mill`, as the project's owner runs it."""

import json
import subprocess
from pathlib import Path
from typing import Any

from . import paths
from .cloud import Cloud
from .process import DEADLINE, output_of


class Operator:
    def __init__(self, cloud: Cloud, folder: Path) -> None:
        folder.mkdir()
        self.folder = folder
        self._environment = cloud.environment | {"CLOUDSDK_AUTH_ACCESS_TOKEN": "owner"}

    def attempt(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        done = subprocess.run(
            [paths.MILL, *arguments],
            cwd=self.folder,
            env=self._environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=2 * DEADLINE,
        )
        print(f"$ mill {' '.join(arguments)}\n{done.stderr}{done.stdout}")
        return done

    def run(self, *arguments: str) -> str:
        return output_of(self.attempt(*arguments), f"mill {arguments[0]}")

    def json(self, *arguments: str) -> Any:
        return json.loads(self.run(*arguments, "--json"))

    def edit(self, old: str, new: str) -> None:
        [file] = self.folder.glob("*.cluster.yaml")
        assert old in file.read_text()
        file.write_text(file.read_text().replace(old, new, 1))
