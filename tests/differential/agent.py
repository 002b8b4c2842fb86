"""Asks the agent about a case."""

import json
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from case import Answer, Case
from daemons import write_files


@dataclass
class Prediction:
    answer: Answer
    is_fit: bool
    codes: list[str]
    # The codes of the errors and warnings alone.
    alarms: set[str]
    slurm_conf: str | None
    gres_conf: str | None


class Agent:
    def __init__(self, binary: str, version: str, folder: Path) -> None:
        self.binary, self.version, self.folder = binary, version, folder

    def check(self, case: Case) -> Prediction:
        words = ["--slurm-conf", "slurm.conf", "--hardware", "hardware", "--node", case.host]
        status, verdict = self._run(case, "check", *words)
        if status != (0 if verdict["fit"] else 1):
            raise RuntimeError(f"check exits {status} with {verdict}")
        node = None if verdict["slurm"] == "will-not-start" else verdict["node"]
        errors = [item["message"] for item in verdict["findings"] if item["severity"] == "error"]
        return Prediction(
            Answer(verdict["slurm"], verdict["reason"], node, "\n".join(errors)),
            verdict["fit"],
            [finding["code"] for finding in verdict["findings"]],
            alarms(verdict["findings"]),
            slurm_conf=verdict["suggestion"]["slurm_conf"],
            gres_conf=verdict["suggestion"]["gres_conf"],
        )

    def lint(self, case: Case) -> list[dict[str, Any]]:
        findings: list[dict[str, Any]] = self._run(case, "config", "lint", ".")[1]["findings"]
        return findings

    def _run(self, case: Case, *words: str) -> tuple[int, Any]:
        write_case(case, self.folder)
        command = [self.binary, *words, "--json", "--slurm-version", self.version]
        done = subprocess.run(command, cwd=self.folder, stdout=subprocess.PIPE, timeout=60)
        return done.returncode, json.loads(done.stdout)


def alarms(findings: list[dict[str, Any]]) -> set[str]:
    return {finding["code"] for finding in findings if finding["severity"] != "note"}


def write_case(case: Case, folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    files = case.files() | {"hardware": case.machine.as_slurmd_prints_it()}
    write_files(folder, files, case.programs)
