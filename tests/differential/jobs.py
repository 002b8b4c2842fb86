"""The jobs that must work on a config about which lint is silent."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from case import NEIGHBOURS

if TYPE_CHECKING:
    from daemons import Slurm


def first_failure(slurm: Slurm, node: str, resume_timeout_s: int) -> str:
    """Empty if every job works."""
    return plain_job(slurm, node) or larger_jobs(slurm, node) or cloud_job(slurm, resume_timeout_s)


def plain_job(slurm: Slurm, node: str) -> str:
    words = ["/usr/bin/srun", "--nodelist", node, "/bin/echo", "the job ran"]
    with slurm.process(words, {}) as srun:
        for _ in slurm.moments():
            if srun.poll() is not None:
                break
            if "queued and waiting" in slurm.log("srun"):
                reason = slurm.run("squeue", "--noheader", "--format=%r").stdout.strip()
                if reason not in ("", "None", "Prolog") and is_settled(slurm, reason):
                    return f"the job waits for {reason}"
    # srun aborts a step that it has already launched, and one as short as this may end first.
    said = slurm.log("srun")
    if srun.returncode != 0 or "the job ran" not in said or "Aborting step" in said:
        return f"the job failed: {slurm.log('srun')[-300:]}"
    # An epilog that fails shows only once the node has cleaned up.
    for _ in slurm.moments():
        state = field(slurm, node, "State")
        if not re.search("ALLOC|MIXED|COMPLETING", state):
            break
    return f"the job left the node {state}" if "DRAIN" in state else ""


def is_settled(slurm: Slurm, reason: str) -> bool:
    """A node that has just registered takes a moment to become free."""
    if not re.search("Resources|Nodes required|ReqNodeNotAvail", reason):
        return True
    try:
        for _ in slurm.moments(5):
            if slurm.run("squeue", "--noheader", "--format=%r").stdout.strip() != reason:
                break
    except TimeoutError:
        return True
    return False


def larger_jobs(slurm: Slurm, node: str) -> str:
    """These are only put to the scheduler."""
    requests = [
        ["--nodelist", node, "--nodes=1", f"--ntasks={field(slurm, node, 'CPUEfctv')}"],
        ["--nodelist", f"{node},{NEIGHBOURS}"],
    ]
    if gpus := re.search(r"\bgpu(?::[^:,(]+)?:([1-9]\d*)", field(slurm, node, "Gres")):
        requests.append(["--nodelist", node, f"--gres=gpu:{gpus[1]}"])
    for request in requests:
        tried = slurm.run("sbatch", "--test-only", *request, "--wrap=true")
        # topology/block keeps a job that fits one block inside one, so it must choose the nodes.
        if tried.returncode != 0 and NEIGHBOURS in request[1] and uses_blocks(slurm):
            tried = slurm.run("sbatch", "--test-only", "--nodes=3", "--wrap=true")
        if tried.returncode != 0:
            return f"{' '.join(request)} is refused: {tried.stderr[-300:]}"
    return ""


def uses_blocks(slurm: Slurm) -> bool:
    return "topology/block" in slurm.run("scontrol", "show", "config").stdout


def cloud_job(slurm: Slurm, timeout_s: int) -> str:
    """A job for a node that is powered down must make Slurm run the ResumeProgram."""
    with slurm.process(["/usr/bin/srun", "--nodelist", "other1", "/bin/true"], {}) as srun:
        try:
            for _ in slurm.moments(timeout_s):
                if "other1" in slurm.log("resume"):
                    break
                if srun.poll() is not None:
                    return f"the cloud job failed: {slurm.log('srun')[-300:]}"
        except TimeoutError:
            return "no cloud node is started"
    return ""


def field(slurm: Slurm, node: str, name: str) -> str:
    shown = slurm.run("scontrol", "--all", "--future", "show", "node", node).stdout
    found = re.search(rf"\b{name}=(\S+)", shown)
    return found[1] if found else ""
