"""A login on a VM. Its commands share one connection, since QEMU takes seconds to make one."""

import shlex
import subprocess
from pathlib import Path

from . import paths
from .process import DEADLINE, attempt, end, output_of, spawn, until

_OPTIONS = (
    "BatchMode=yes",
    "ConnectTimeout=60",
    "IdentitiesOnly=yes",
    "KexAlgorithms=curve25519-sha256",
    "LogLevel=ERROR",
    "StrictHostKeyChecking=no",
    "UserKnownHostsFile=/dev/null",
)


class Login:
    def __init__(self, user: str, address: str, scratch: Path) -> None:
        self.user = user
        self._socket = scratch / f"{user}@{address}"
        self._log = scratch / f"{user}@{address}.log"
        self._master: subprocess.Popen[bytes] | None = None
        self.ssh = [
            *("ssh", "-F", "/dev/null", "-i", str(paths.SSH_KEY), "-S", str(self._socket)),
            *(f"-o{option}" for option in _OPTIONS),
            f"{user}@{address}",
        ]

    def connect(self) -> bool:
        """Tries once, unless connected already."""
        if self._master and self._master.poll() is None:
            return True
        self._socket.unlink(missing_ok=True)
        master = self._master = spawn(*self.ssh, "-M", "-N", log=self._log)
        until("ssh", lambda: self._socket.exists() or master.poll() is not None)
        return master.poll() is None

    def attempt(
        self, script: str, stdin: str = "", timeout: float = DEADLINE
    ) -> subprocess.CompletedProcess[str]:
        """Runs `script` until its first failing command. Anyone but root gets a login shell."""
        self.connect()
        shell = "bash" if self.user == "root" else "bash --login"
        command = f"exec {shell} -c " + shlex.quote(f"set -eo pipefail\n{script}")
        return attempt(*self.ssh, command, stdin=stdin, timeout=timeout)

    def run(self, script: str, stdin: str = "", timeout: float = DEADLINE) -> str:
        """Returns the output of a script that must succeed."""
        return output_of(self.attempt(script, stdin, timeout), f"{self.ssh[-1]}: {script}")

    def close(self) -> None:
        if self._master:
            end(self._master)
        self._socket.unlink(missing_ok=True)
