"""Running commands, and waiting for things."""

import ctypes
import os
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

# A deadline only ends a test that is stuck. The lab's emulated CPUs need a longer one.
DEADLINE = float(os.environ.get("MILL_TEST_DEADLINE", 240))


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


def until(what: str, probe: Callable[[], T | None], timeout: float = DEADLINE) -> T:
    """Returns the first true value of `probe`. The longer it has waited, the less often it asks."""
    started = time.monotonic()
    while not (value := probe()):
        waited = time.monotonic() - started
        if waited > timeout:
            raise TimeoutError(f"waited {timeout:.0f} s for {what}")
        time.sleep(min(0.1 + waited / 10, 3))
    return value


def unshare_network_and_mounts() -> None:
    """Gives this thread, and all that it starts, its own mounts and a network with no way out."""
    clone_newns, clone_newnet = 0x20000, 0x40000000
    if ctypes.CDLL(None, use_errno=True).unshare(clone_newns | clone_newnet):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    run("mount", "--make-rprivate", "/")
