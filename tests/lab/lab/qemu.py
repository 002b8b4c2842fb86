"""A VM in QEMU."""

import contextlib
import json
import os
import socket
import subprocess
from pathlib import Path
from typing import Any

from harness.network import port_of
from harness.process import DEADLINE, run, spawn
from harness.vm import Vm
from harness.zone import Zone

from .machine import Machine


class QemuVm(Vm):
    def __init__(self, name: str, zone: Zone, machine: Machine) -> None:
        super().__init__(name, zone)
        self.machine = machine
        self.boot_disk = zone.scratch / f"{name}.qcow2"
        self._monitor = zone.scratch / f"{name}.qmp"

    def replace_boot_disk(self) -> None:
        assert not self.running, f"{self.name} is running"
        image = self.machine.image
        kind = "qcow2" if image.suffix == ".qcow2" else "raw"
        run("qemu-img", "create", "-fqcow2", "-F", kind, "-b", image, self.boot_disk)

    def press_power_button(self) -> None:
        self.qmp("system_powerdown")

    def _cloud_fields(self) -> dict[str, object]:
        return super()._cloud_fields() | {"disks": self.machine.disks_for_cloud()}

    def _launch(self) -> subprocess.Popen[bytes]:
        run("ip", "tuntap", "add", port_of(self.address), "mode", "tap")
        return spawn(
            *self.machine.for_qemu(self.boot_disk, self.address),
            *("-qmp", f"unix:{self._monitor},server=on,wait=off"),
            *("-chardev", f"file,id=serial,path={self.logs}/console.log,append=on"),
            *("-serial", "chardev:serial"),
            log=self.logs / "qemu.log",
        )

    def give_priority(self) -> None:
        """Lets the running VM have a core whatever else the host does, for a benchmark."""
        assert self._process
        # QEMU has a session of its own, which the kernel may schedule as a group.
        os.setpriority(os.PRIO_PGRP, self._process.pid, -15)
        with contextlib.suppress(FileNotFoundError):
            Path(f"/proc/{self._process.pid}/autogroup").write_text("-15")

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
