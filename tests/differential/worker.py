"""Tries a share of the cases inside namespaces of its own, and prints a JSON line for each."""

import argparse
import hashlib
import json
import os
import shutil
import subprocess
import sys
from dataclasses import asdict, dataclass
from pathlib import Path

from case import VERSIONS, Answer, Case
from daemons import Slurm, bring_up_loopback, sh, write_files
from generate import generate


@dataclass
class Prediction:
    answer: Answer
    is_fit: bool
    codes: list[str]
    slurm_conf: str | None
    gres_conf: str | None


class Trial:
    def __init__(self, options: argparse.Namespace, version: str, scratch: Path) -> None:
        self.options, self.version, self.folder = options, version, scratch / "config"
        self.slurm = Slurm(Path(options.cache), version, scratch)

    def run(self, number: int) -> dict[str, object]:
        case = generate(self.options.seed, number)
        real, predicted = self.ask_slurm(case), self.ask_agent(case)
        complaint, is_mended = None, False
        if predicted.answer.slurm == "unknown":
            if "AutoDetect=nvml" not in case.own_gres:
                complaint = "the agent answers unknown without AutoDetect"
        elif predicted.answer != real:
            complaint = f"Slurm: {real}\nagent: {predicted.answer}"
        elif case.is_mendable and predicted.slurm_conf:
            case, is_mended = case.mended(predicted.slurm_conf, predicted.gres_conf), True
            complaint = self.try_mended(case)
        elif case.is_mendable and not predicted.is_fit:
            complaint = "the node is unfit, and there is no suggestion"

        if complaint:
            kept = Path(self.options.cache) / "failures" / f"{number}-{self.version}"
            self.write(case, kept)
            complaint = f"{kept} ({', '.join(case.twists)}; host {case.host})\n{complaint}"
        return {
            "slurm": real.slurm,
            "reason": real.reason,
            "unknown": predicted.answer.slurm == "unknown",
            "mended": is_mended,
            "complaint": complaint,
        }

    def try_mended(self, case: Case) -> str | None:
        real, predicted = self.ask_slurm(case), self.ask_agent(case)
        if real.slurm != "accepts":
            return f"after the suggestion, Slurm: {real}"
        if not predicted.is_fit or predicted.slurm_conf:
            return f"after the suggestion, the agent still finds {predicted.codes}"
        return None

    def ask_slurm(self, case: Case) -> Answer:
        question = repr((self.version, case.host, case.machine, case.files()))
        saved = Path(self.options.cache) / "answers" / hashlib.sha256(question.encode()).hexdigest()
        if self.options.reuse and saved.exists():
            return Answer(**json.loads(saved.read_text()))
        try:
            answer = self.slurm.ask(case)
        except TimeoutError as error:
            return Answer("no answer", log=str(error)[-1000:])
        saved.parent.mkdir(exist_ok=True)
        saved.write_text(json.dumps(asdict(answer)))
        return answer

    def ask_agent(self, case: Case) -> Prediction:
        self.write(case, self.folder)
        command = [self.options.agent, "check", "--json", "--slurm-version", self.version]
        command += ["--slurm-conf", "slurm.conf", "--hardware", "hardware", "--node", case.host]
        done = subprocess.run(command, cwd=self.folder, stdout=subprocess.PIPE, timeout=60)
        verdict = json.loads(done.stdout)
        if done.returncode != (0 if verdict["fit"] else 1):
            raise RuntimeError(f"check exits {done.returncode} with {verdict}")
        node = None if verdict["slurm"] == "will-not-start" else verdict["node"]
        errors = [item["message"] for item in verdict["findings"] if item["severity"] == "error"]
        return Prediction(
            Answer(verdict["slurm"], verdict["reason"], node, "\n".join(errors)),
            verdict["fit"],
            [finding["code"] for finding in verdict["findings"]],
            slurm_conf=verdict["suggestion"]["slurm_conf"],
            gres_conf=verdict["suggestion"]["gres_conf"],
        )

    @staticmethod
    def write(case: Case, folder: Path) -> None:
        shutil.rmtree(folder, ignore_errors=True)
        write_files(folder, case.files() | {"hardware": case.machine.as_slurmd_prints_it()}, case.programs)


def main() -> None:
    options = argparse.Namespace(**json.loads(sys.argv[1]))
    scratch = Path(options.cache) / "scratch"
    scratch.mkdir(exist_ok=True)
    sh("mount", "-t", "tmpfs", "scratch", scratch)
    bring_up_loopback()
    trials = [Trial(options, version, scratch) for version in VERSIONS]
    for number in range(options.share, options.cases, options.jobs):
        for trial in trials:
            # One short write is never split, so the workers can share a pipe.
            os.write(sys.stdout.fileno(), json.dumps(trial.run(number)).encode() + b"\n")


if __name__ == "__main__":
    main()
