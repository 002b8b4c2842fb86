"""Running commands, and waiting for things."""

import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

# Emulated CPUs are slow, and slower on a busy host. A deadline only ends a test that is stuck.
DEADLINE = 900.0


class CommandFailed(AssertionError):
    pass


def attempt(
    *command: str | Path, stdin: str = "", timeout: float = DEADLINE
) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command, input=stdin, capture_output=True, text=True, errors="replace", timeout=timeout
    )


def output_of(done: subprocess.CompletedProcess[str], what: str) -> str:
    if done.returncode:
        raise CommandFailed(f"{what}: exit code {done.returncode}\n{done.stdout}{done.stderr}")
    return done.stdout.strip()


def run(*command: str | Path, stdin: str = "") -> str:
    return output_of(attempt(*command, stdin=stdin), " ".join(map(str, command)))


def spawn(*command: str | Path, log: Path) -> subprocess.Popen[bytes]:
    """Starts a daemon, out of reach of the terminal's Ctrl-C."""
    with log.open("ab") as file:
        return subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=file, stderr=file, start_new_session=True
        )


def end(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    process.wait()


def until(
    what: str, probe: Callable[[], T | None], timeout: float = DEADLINE, every: float = 1.0
) -> T:
    """Returns the first true value of `probe`."""
    deadline = time.monotonic() + timeout
    while not (value := probe()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout:.0f} s for {what}")
        time.sleep(every)
    return value
