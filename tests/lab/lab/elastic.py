"""A second cluster, whose compute VMs only the controller makes, through the Compute API."""

import os
import threading

from . import paths
from .cluster import Cluster
from .lab import Lab
from .machine import Disk, Machine
from .process import run
from .vm import Vm

NAME = "qw"
NODES = """\
NodeName=DEFAULT State=CLOUD Sockets=1 CoresPerSocket=1 ThreadsPerCore=1
NodeName=qw-node-good-1 RealMemory=900
NodeName=qw-node-small-1 RealMemory=4000
NodeName=qw-node-rare-1 RealMemory=900
PartitionName=all Nodes=ALL Default=YES DefMemPerCPU=600
SuspendTime=15
SuspendTimeout=5
AuthInfo=cred_expire=10
"""
# Whatever the machine type, the lab's VMs have one CPU and 1 GiB.
CLASSES = {"good": "n1-standard-1", "small": "n1-standard-1", "rare": "t2d-standard-1"}


class ElasticCluster(Cluster):
    """The starter config, with short timers and a class that is out of stock."""

    def __init__(self, lab: Lab) -> None:
        self.lab, self.cloud, self._revision = lab, lab.cloud, 0
        self.config = lab.scratch / "elastic-config"
        (self.config / "nodeclass").mkdir(parents=True)
        for name in "slurm.conf", "cgroup.conf":
            text = (paths.STARTER_CONFIG / name).read_text()
            (self.config / name).write_text(text.replace("hpc", NAME))
        (self.config / "nodes.conf").write_text(NODES)
        for name, machine_type in CLASSES.items():
            (self.config / f"nodeclass/{name}.gclass").write_text(
                f"--machine-type: {machine_type}\n"
            )
        # Lint would refuse the class that is too small.
        self.publish_raw(run(paths.AGENT, "config", "pack", self.config, "--no-lint"))

        self.cloud.add_secret("qw-munge-key", os.urandom(128))
        self.set("munge-secret", "qw-munge-key")
        self.set("shared-home", "true")
        self.cloud.call("PUT", "disks/qw-cns", {"type": "pd-ssd", "size_gb": 1})
        self.cloud.call("PATCH", "options", {"stock": {CLASSES["rare"]: 0}, "delete_ms": None})
        self.data_disk = Disk("filer", lab.blank_disk("elastic-data", 1024))
        self.software_disk = Disk("cns", paths.SOFTWARE_DISK, read_only=True)

        self._closing = False
        self._hypervisor = threading.Thread(target=self._follow_the_api)
        self._hypervisor.start()

    def set(self, setting: str, value: str) -> None:
        self.cloud.set_project_attribute(f"{NAME}_mill-{setting}", value)

    def publish_raw(self, bundle: str) -> None:
        self.cloud.set_project_attribute(f"{NAME}_slurm_config", bundle)

    def create(self, suffix: str, machine: Machine | None = None, **attributes: str) -> Vm:
        machine = machine or Machine()
        machine.attributes |= {"cluster": NAME, **attributes}
        return self.lab.create(f"{NAME}-{suffix}", machine)

    def vm(self, suffix: str) -> Vm:
        return self.lab.vms[f"{NAME}-{suffix}"]

    def compute_vms(self) -> list[str]:
        return [name for name in self.cloud.call("GET", "vms") if name.startswith(f"{NAME}-node-")]

    def _follow_the_api(self) -> None:
        seen = len(self.cloud.call("GET", "events"))
        while not self._closing:
            for event in self.cloud.call("GET", f"events?after={seen}"):
                seen, name = seen + 1, event["name"]
                if event["event"] == "created":
                    ordered = self.cloud.call("GET", f"vms/{name}")["vm"]
                    has_software = any(disk["device_name"] == "cns" for disk in ordered["disks"])
                    disks = [self.software_disk] if has_software else []
                    self.lab.adopt(name, Machine(disks=disks, attributes=ordered["attributes"]))
                elif name in self.lab.vms:
                    self.lab.delete(name)

    def close(self) -> None:
        self._closing = True
        self._hypervisor.join()
        for name in [name for name in self.lab.vms if name.startswith(f"{NAME}-")]:
            self.lab.delete(name)
        self.cloud.call("PATCH", "options", {"stock": {}, "delete_ms": 0})
