"""The network, the cloud, and the VMs in them."""

import shutil
import tempfile
from pathlib import Path

from . import paths
from .cloud import Cloud
from .machine import Machine
from .network import Network
from .vm import Vm


class Lab:
    def __init__(self) -> None:
        shutil.rmtree(paths.LOGS, ignore_errors=True)
        paths.LOGS.mkdir(parents=True)
        # Under /tmp, since sockets' paths must be short.
        self.scratch = Path(tempfile.mkdtemp(prefix="lab-", dir="/tmp"))
        self.network = Network(self.scratch, paths.LOGS)
        self.cloud = Cloud(paths.LOGS)
        self.vms: dict[str, Vm] = {}

    def create(self, name: str, machine: Machine) -> Vm:
        """Starts a new VM with a fresh boot disk and address, and returns at once."""
        self.cloud.call("PUT", f"vms/{name}", {})
        return self.adopt(name, machine)

    def adopt(self, name: str, machine: Machine) -> Vm:
        """The same, for a VM that the cloud knows already."""
        assert name not in self.vms, f"{name} exists already"
        vm = self.vms[name] = Vm(name, machine, self.network, self.cloud, self.scratch)
        vm.start()
        return vm

    def delete(self, name: str) -> None:
        self.vms.pop(name).cut_power()
        self.cloud.call("DELETE", f"vms/{name}")

    def blank_disk(self, name: str, mib: int) -> Path:
        path = self.scratch / f"{name}.raw"
        with path.open("wb") as file:
            file.truncate(mib << 20)
        return path

    def save_logs(self) -> None:
        for vm in self.vms.values():
            vm.save_logs()

    def close(self) -> None:
        for vm in self.vms.values():
            vm.cut_power()
        self.cloud.close()
        self.network.close()
        shutil.rmtree(self.scratch)
