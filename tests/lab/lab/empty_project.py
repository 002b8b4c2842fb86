"""A project with nothing but the two images, in which each VM that is asked for really boots."""

from pathlib import Path
from typing import Any

from harness.cluster import Cluster
from harness.operator import Operator
from harness.zone import Zone

from . import paths
from .machine import Disk, Machine
from .qemu import QemuVm

# Nodes get all that Google sells with this type, so that the derived RealMemory is put to the test.
NODE_TYPE, NODE_MIB = "n1-standard-1", 3840
DATA_MIB = 1024


class EmptyProject(Cluster[QemuVm]):
    def __init__(self) -> None:
        super().__init__(Zone(paths.LOGS.with_name("logs-mill")), shuts_down=True)
        # `mill` reserves the first address for the filer.
        self.zone.network.new_address()
        self.cloud.configure(strict=True)
        self.cloud.use_realistic_profile()
        for family in "burrmill-compute", "burrmill-cns":
            self.cloud.call("PUT", f"images/{family}-1", {"family": family})
        self.mill = Operator(self.cloud, self.zone.scratch / "operator")

    def _ordered_vm(self, name: str, record: Any) -> QemuVm:
        machine = Machine(memory_mib=NODE_MIB if record["machine_type"] == NODE_TYPE else 1536)
        for disk in record["disks"]:
            if disk["device_name"] == "cns":
                machine.disks.append(Disk("cns", paths.SOFTWARE_DISK, read_only=True))
            else:
                machine.disks.append(Disk(disk["device_name"], self._disk(disk["source"])))
        vm = QemuVm(name, self.zone, machine)
        vm.address = record["ip"] if name.endswith("-filer") else vm.address
        return vm

    def _disk(self, name: str) -> Path:
        """Blank at first. Like the cloud's disk, it outlives the VM."""
        path = self.zone.scratch / f"{name}.raw"
        with path.open("ab") as file:
            file.truncate(DATA_MIB << 20)
        return path
