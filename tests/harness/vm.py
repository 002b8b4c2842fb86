"""One VM, whether QEMU or a container stands for it: its power, its logins and its logs."""

import contextlib
import json
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

from .network import NETMASK
from .process import end, until
from .ssh import Login
from .zone import Zone

REPORT = "/run/mill-agent/status.json"


class Vm(ABC):
    """Its name resolves only while it runs."""

    def __init__(self, name: str, zone: Zone) -> None:
        self.name, self.address = name, zone.network.new_address()
        self.logs = zone.logs / name
        self.logs.mkdir(exist_ok=True)
        self._network, self._cloud, self._scratch = zone.network, zone.cloud, zone.scratch
        self._process: subprocess.Popen[bytes] | None = None
        self._logins: dict[str, Login] = {}

    @abstractmethod
    def replace_boot_disk(self) -> None:
        """Gives a stopped VM a fresh copy of the image."""

    @abstractmethod
    def press_power_button(self) -> None:
        """Begins a shutdown as a stop or a preemption does, and returns at once."""

    @abstractmethod
    def _launch(self) -> subprocess.Popen[bytes]:
        """Makes the network device `port_of(self.address)`, and starts the machine behind it."""

    def _kill(self, process: subprocess.Popen[bytes]) -> None:
        end(process)

    def _cloud_fields(self) -> dict[str, object]:
        return {"ip": self.address, "subnet_mask": NETMASK}

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def start(self, *, new_address: bool = False) -> None:
        """Switches the VM on, and returns at once."""
        assert not self.running, f"{self.name} is running already"
        self.cut_power()
        if new_address:
            self.address = self._network.new_address()
        self._cloud.call("PATCH", f"vms/{self.name}", self._cloud_fields())
        self._process = self._launch()
        self._network.plug(self.name, self.address)

    def wait_until_off(self) -> None:
        until(f"{self.name} to power off", lambda: not self.running)
        self.cut_power()

    def stop(self) -> None:
        self.press_power_button()
        self.wait_until_off()

    def cut_power(self) -> None:
        self.log_out()
        process, self._process = self._process, None
        if process:
            self._kill(process)
            self._network.unplug(self.name, self.address)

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
        # The guest's shell does the polling, since a command over SSH is slow in QEMU.
        script = f"""
            until [[ -e {REPORT} ]] && report=$(<{REPORT}) &&
                [[ $report =~ \\"phase\\":\\ ?\\"({"|".join(phases)})\\" ]]
            do sleep 1; done
            echo "$report"
        """
        return json.loads(self.run(script))

    def wait_until_ready(self) -> None:
        status = self.wait_for_phase("ready", "failed")
        assert status["phase"] == "ready", f"{self.name}: {status['reason']}"

    def rerun_agent(self) -> Any:
        """Runs the agent's boot again, and returns the report of how that ended."""
        self.run(
            f"systemctl stop mill-agent-boot; rm -f {REPORT}\n"
            "systemctl start --no-block mill-agent-boot"
        )
        return self.wait_for_phase("ready", "failed")

    def failure(self) -> str:
        """Runs the agent's boot again with a short wait, and returns why it failed, as it must."""
        with self.attribute("mill-join-timeout", "5s"):
            status = self.rerun_agent()
        assert status["phase"] == "failed"
        return str(status["reason"])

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
        """Adds the journal and the agent's report to the console's log, if the VM still answers."""
        commands = {
            "journal.log": "journalctl --no-pager --merge --output=short-precise",
            "status.json": f"cat {REPORT}",
        }
        login = self._logins.setdefault("root", Login("root", self.address, self._scratch))
        with contextlib.suppress(subprocess.TimeoutExpired):
            if self.running and login.connect():
                for file, command in commands.items():
                    (self.logs / file).write_text(login.attempt(command, timeout=60).stdout)
