"""The cluster in QEMU, with a filer, shared homes and the software disk, in a slow cloud."""

from pathlib import Path
from typing import Any

from harness.cluster import NAME, Cluster
from harness.zone import Zone

from . import paths
from .machine import Disk, Machine
from .qemu import QemuVm

SOFTWARE = "hpc-software-1"


class LabCluster(Cluster[QemuVm]):
    def __init__(self, *, realistic: bool = True) -> None:
        super().__init__(Zone(paths.LOGS))
        self._prepare_by_hand(Path(__file__).parent.parent / "config")
        self.data_disk = Disk("filer", self.blank_disk("data", 1024))
        self.software_disk = Disk("cns", paths.SOFTWARE_DISK, read_only=True)
        self.cloud.call("PUT", f"disks/{SOFTWARE}", {"type": "pd-ssd", "size_gb": 10})
        if realistic:
            self.cloud.use_realistic_profile()
        self.set("shared-home", "true")
        # Emulated CPUs are slow, and the filer may come last.
        self.configure_slurm(ResumeTimeout=1800)
        self.publish()

    def blank_disk(self, name: str, mib: int) -> Path:
        path = self.zone.scratch / f"{name}.raw"
        with path.open("wb") as file:
            file.truncate(mib << 20)
        return path

    def _ordered_vm(self, name: str, record: Any) -> QemuVm:
        """Whatever the machine type, it has one CPU and 1 GiB."""
        has_software = any(disk["device_name"] == "cns" for disk in record["disks"])
        return QemuVm(name, self.zone, Machine(disks=[self.software_disk] if has_software else []))

    def create(self, suffix: str, machine: Machine | None = None, **settings: str) -> QemuVm:
        """Starts the VM `hpc-SUFFIX`. Settings of its own are spelt like `join_timeout="1m"`."""
        vm = QemuVm(f"{NAME}-{suffix}", self.zone, machine or Machine(disks=[self.software_disk]))
        return self._create(vm, settings, cns_disk=SOFTWARE)

    def create_filer(self) -> QemuVm:
        return self.create("filer", Machine(memory_mib=1536, cores=2, disks=[self.data_disk]))

    @property
    def filer(self) -> QemuVm:
        return self.vm("filer")
