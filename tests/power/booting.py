"""Dry runs of the boot in the controller's chroot, as any VM of the cluster."""

import contextlib
import shutil
from collections.abc import Iterator
from typing import Any

from power_cluster import AGENT, SLURM_CONF, Cluster

CONTROLLER = "qw-control"
HARDWARE = "NodeName=x CPUs=1 SocketsPerBoard=1 CoresPerSocket=1 ThreadsPerCore=1 RealMemory=1100"


def bundle(cluster: Cluster, slurm_conf: str = SLURM_CONF) -> str:
    shutil.copytree(cluster.root / "etc/slurm", cluster.root / "tmp/config", dirs_exist_ok=True)
    cluster.write("tmp/config/slurm.conf", slurm_conf)
    return cluster.run(AGENT, "config", "pack", "--no-lint", "/tmp/config")


@contextlib.contextmanager
def acting_as(cluster: Cluster, vm: str) -> Iterator[None]:
    """Makes requests from the chroot this VM's."""

    def move(old: str, new: str) -> None:
        cluster.cloud.call("PATCH", f"vms/{old}", {"ip": "10.99.0.1"})
        cluster.cloud.call("PATCH", f"vms/{new}", {"ip": "127.0.0.1"})

    move(CONTROLLER, vm)
    try:
        yield
    finally:
        move(vm, CONTROLLER)


def root_of(vm: str) -> str:
    return f"--root=/tmp/{vm}"


def boot(cluster: Cluster, vm: str) -> Any:
    """Gives the report."""
    cluster.write("tmp/hardware", HARDWARE)
    with acting_as(cluster, vm):
        return cluster.agent("boot", root_of(vm), "--hardware=/tmp/hardware")
