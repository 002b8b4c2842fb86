"""One VM: its power, its logins and its logs."""

import contextlib
import json
import os
import socket
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from . import paths
from .cloud import Cloud
from .machine import Machine
from .network import Network
from .process import DEADLINE, end, run, spawn, until
from .ssh import Login

REPORT = "/run/mill-agent/status.json"


class Vm:
    """Made by `Lab.create`. Its name resolves only while it runs."""

    def __init__(
        self, name: str, machine: Machine, network: Network, cloud: Cloud, scratch: Path
    ) -> None:
        self.name, self.machine = name, machine
        self.address = network.new_address()
        self.logs = paths.LOGS / name
        self.logs.mkdir(exist_ok=True)
        self._network, self._cloud, self._scratch = network, cloud, scratch
        self.boot_disk = scratch / f"{name}.qcow2"
        self._monitor = scratch / f"{name}.qmp"
        self._qemu: subprocess.Popen[bytes] | None = None
        self._logins: dict[str, Login] = {}
        self.replace_boot_disk()

    def replace_boot_disk(self) -> None:
        assert not self.running, f"{self.name} is running"
        image = self.machine.image
        kind = "qcow2" if image.suffix == ".qcow2" else "raw"
        run("qemu-img", "create", "-fqcow2", "-F", kind, "-b", image, self.boot_disk)

    @property
    def running(self) -> bool:
        return self._qemu is not None and self._qemu.poll() is None

    def start(self, *, new_address: bool = False) -> None:
        """Switches the VM on, and returns at once."""
        assert not self.running, f"{self.name} is running already"
        self.cut_power()
        if new_address:
            self.address = self._network.new_address()
        self._cloud.call("PATCH", f"vms/{self.name}", self.machine.for_cloud(self.address))
        tap = self._network.plug(self.name, self.address)
        self._qemu = spawn(
            *self.machine.for_qemu(self.boot_disk, tap, self.address),
            *("-qmp", f"unix:{self._monitor},server=on,wait=off"),
            *("-chardev", f"file,id=serial,path={self.logs}/serial.log,append=on"),
            *("-serial", "chardev:serial"),
            log=self.logs / "qemu.log",
        )

    def give_priority(self) -> None:
        """Lets the running VM have a core whatever else the host does, for a benchmark."""
        assert self._qemu
        # QEMU has a session of its own, which the kernel may schedule as a group.
        os.setpriority(os.PRIO_PGRP, self._qemu.pid, -15)
        with contextlib.suppress(FileNotFoundError):
            Path(f"/proc/{self._qemu.pid}/autogroup").write_text("-15")

    def press_power_button(self) -> None:
        """Sends the ACPI event of a stop or a preemption, and returns at once."""
        self.qmp("system_powerdown")

    def wait_until_off(self) -> None:
        until(f"{self.name} to power off", lambda: not self.running, every=0.2)
        self.cut_power()

    def stop(self) -> None:
        self.press_power_button()
        self.wait_until_off()

    def cut_power(self) -> None:
        self.log_out()
        if self._qemu:
            end(self._qemu)
            self._qemu = None
            self._network.unplug(self.name, self.address)

    def reboot(self) -> None:
        """Reboots from within, and returns when the new boot answers SSH."""
        ask = "cat /proc/sys/kernel/random/boot_id"
        before = self.run(ask)
        self.attempt("systemctl reboot")

        def booted_again() -> bool:
            self.log_out()
            return self.attempt(ask).stdout.strip() not in ("", before)

        until(f"{self.name} to reboot", booted_again, every=3)

    def qmp(self, command: str, **arguments: object) -> Any:
        """Runs a command of QEMU's monitor, such as `stop` and `cont`, or `set_link`."""
        with socket.socket(socket.AF_UNIX) as monitor:
            monitor.settimeout(DEADLINE)
            monitor.connect(str(self._monitor))
            messages = (json.loads(line) for line in monitor.makefile())
            for request in ("qmp_capabilities", {}), (command, arguments):
                monitor.sendall(
                    json.dumps({"execute": request[0], "arguments": request[1]}).encode()
                )
                reply = next(m for m in messages if "return" in m or "error" in m)
            assert "error" not in reply, reply
            return reply["return"]

    def login(self, user: str = "root") -> Login:
        """Waits until `user` is logged in."""
        login = self._logins.setdefault(user, Login(user, self.address, self._scratch))

        def connected() -> bool:
            assert self.running, f"{self.name} is off; see {self.logs}"
            return login.connect()

        until(f"{user} to log in to {self.name}", connected)
        return login

    def log_out(self) -> None:
        while self._logins:
            self._logins.popitem()[1].close()

    def run(self, script: str, stdin: str = "") -> str:
        return self.login().run(script, stdin)

    def attempt(self, script: str, stdin: str = "") -> subprocess.CompletedProcess[str]:
        return self.login().attempt(script, stdin)

    def status(self) -> Any:
        """The agent's report, or an empty one before it has made any."""
        return json.loads(self.attempt(f"cat {REPORT}").stdout or "{}")

    def wait_for_phase(self, *phases: str) -> Any:
        """Returns the agent's report once it shows one of `phases`."""
        # The guest's shell does the polling, since starting a program there is slow.
        script = f"""
            until [[ -e {REPORT} ]] && report=$(<{REPORT}) &&
                [[ $report =~ \\"phase\\":\\ ?\\"({"|".join(phases)})\\" ]]
            do sleep 2; done
            echo "$report"
        """
        return json.loads(self.run(script))

    def wait_until_ready(self) -> None:
        status = self.wait_for_phase("ready", "failed")
        assert status["phase"] == "ready", json.dumps(status, indent=2)

    def rerun_agent(self) -> Any:
        """Runs the agent's boot again, and returns the report of how that ended."""
        self.run(
            f"systemctl stop mill-agent-boot; rm -f {REPORT}\n"
            "systemctl start --no-block mill-agent-boot"
        )
        return self.wait_for_phase("ready", "failed")

    @contextlib.contextmanager
    def attribute(self, key: str, value: str) -> Iterator[None]:
        """Gives the running VM one more metadata attribute, for a while."""
        self._cloud.call("PUT", f"vms/{self.name}/attributes/{key}", value)
        try:
            yield
        finally:
            self._cloud.call("DELETE", f"vms/{self.name}/attributes/{key}")

    def signal(self, service: str) -> str | None:
        """The readiness that the agent last published, perhaps in an earlier boot."""
        return self._cloud.guest_attributes(self.name).get(f"oobe-service-ping/{service}")

    def save_logs(self) -> None:
        """Adds the journal and the agent's report to the serial log, if the VM still answers."""
        commands = {
            "journal.log": "journalctl --no-pager --merge --output=short-precise",
            "status.json": f"cat {REPORT}",
        }
        login = self._logins.setdefault("root", Login("root", self.address, self._scratch))
        with contextlib.suppress(subprocess.TimeoutExpired):
            if self.running and login.connect():
                for file, command in commands.items():
                    (self.logs / file).write_text(login.attempt(command, timeout=60).stdout)
