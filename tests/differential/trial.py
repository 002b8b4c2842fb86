"""Holds the agent against one release of Slurm, a case at a time."""

import argparse
import hashlib
import json
from dataclasses import asdict
from pathlib import Path

from case import Answer, Case
from daemons import Slurm

from agent import Agent, Prediction, alarms, write_case

# With one of these from lint, some job must fail.
STOPS_JOBS = {
    "default-too-large",
    "no-usable-partition",
    "power-saving-off",
    "topology-unreachable",
}
# These never excuse a job that fails.
HARMLESS = {"address-not-learned", "option-obsolete", "repeated-key", "topology-unused"}
# How long to wait for the ResumeProgram. Slurm runs it within a second, if at all.
RESUME_EXPECTED_S, RESUME_NOT_EXPECTED_S = 30, 4


class Trial:
    def __init__(self, options: argparse.Namespace, version: str, scratch: Path) -> None:
        self.options, self.version = options, version
        self.slurm = Slurm(Path(options.cache), version, scratch)
        self.agent = Agent(options.agent, version, scratch / "config")

    def run(self, number: int, case: Case) -> dict[str, object]:
        predicted = self.agent.check(case)
        linted = alarms(self.agent.lint(case)) - HARMLESS
        # A job needs a node in service, and lint doesn't know the hardware.
        can_run = predicted.is_fit and "out-of-service" not in predicted.codes and case.takes_jobs
        timeout_s = RESUME_NOT_EXPECTED_S if linted else RESUME_EXPECTED_S
        submit = can_run and (not linted or bool(linted & STOPS_JOBS))
        real = self.ask_slurm(case, timeout_s if submit else None)

        complaint = self.about_verdict(case, real, predicted) or about_jobs(real, linted)
        is_fixed = False
        if not complaint and case.is_fixable and predicted.answer.slurm != "unknown":
            if predicted.slurm_conf:
                case, is_fixed = case.fixed(predicted.slurm_conf, predicted.gres_conf), True
                complaint = self.about_suggestion(case)
            elif not predicted.is_fit:
                complaint = "the node is unfit, and there is no suggestion"

        if complaint:
            kept = Path(self.options.cache) / "failures" / f"{number}-{self.version}"
            write_case(case, kept)
            complaint = f"{kept} ({', '.join(case.twists)}; host {case.host})\n{complaint}"
        counts = {
            "comparisons": True,
            f"agree on {self.version}": not complaint,
            real.slurm: True,
            "unknown without the machine": predicted.answer.slurm == "unknown",
            "jobs ran, as lint was silent": real.job_failure == "",
            "jobs failed, as lint warned": bool(real.job_failure),
            "suggestions applied": is_fixed,
        }
        tally = [name for name, counted in counts.items() if counted]
        return {"tally": tally, "reason": real.reason, "complaint": complaint}

    def about_verdict(self, case: Case, real: Answer, predicted: Prediction) -> str | None:
        if predicted.answer.slurm != "unknown":
            is_same = predicted.answer == real
            return None if is_same else f"Slurm: {real}\nagent: {predicted.answer}"
        if "AutoDetect=nvml" in case.own_gres:
            return None
        if "not-in-image" not in predicted.alarms:
            return f"the agent answers unknown, with {predicted.codes}"
        # On the machine itself it must know. The hardware there isn't the case's.
        self.slurm.install(case)
        words = ["check", "--json", "--slurm-version", self.version, "--node", case.host]
        found = json.loads(self.slurm.run_agent(self.options.agent, *words))["findings"]
        exits = any(f["code"] == "not-on-machine" and f["severity"] == "error" for f in found)
        is_same = exits == (real.slurm == "will-not-start")
        return None if is_same else f"Slurm: {real}\nagent, on the machine: {alarms(found)}"

    def about_suggestion(self, case: Case) -> str | None:
        real, predicted = self.ask_slurm(case, None), self.agent.check(case)
        if real.slurm != "accepts":
            return f"after the suggestion, Slurm: {real}"
        if not predicted.is_fit or predicted.slurm_conf:
            return f"after the suggestion, the agent still finds {predicted.codes}"
        return None

    def ask_slurm(self, case: Case, resume_timeout_s: int | None) -> Answer:
        question = (self.version, case.host, case.machine, case.files(), case.programs)
        digest = hashlib.sha256(repr((question, resume_timeout_s)).encode()).hexdigest()
        saved = Path(self.options.cache) / "answers" / digest
        if self.options.reuse and saved.exists():
            return Answer(**json.loads(saved.read_text()))
        try:
            answer = self.slurm.ask(case, resume_timeout_s)
        except TimeoutError as error:
            return Answer("no answer", log=str(error)[-1000:])
        saved.parent.mkdir(exist_ok=True)
        saved.write_text(json.dumps(asdict(answer)))
        return answer


def about_jobs(real: Answer, linted: set[str]) -> str | None:
    if real.job_failure and not linted:
        return f"lint is silent, but {real.job_failure}"
    if real.job_failure == "" and linted:
        return f"every job ran, but lint finds {linted}"
    return None
