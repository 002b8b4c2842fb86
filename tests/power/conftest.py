"""Each test gets network and mount namespaces of its own, with loopback only."""

import ctypes
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest
from power_cloud import Cloud
from power_cluster import Cluster, mount

CLONE_NEWNS, CLONE_NEWNET = 0x20000, 0x40000000


def isolated(version: str, scratch: Path) -> Iterator[Cluster]:
    if ctypes.CDLL(None, use_errno=True).unshare(CLONE_NEWNS | CLONE_NEWNET):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    mount("--make-rprivate", "/")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    # getaddrinfo wants some address besides 127.0.0.1 before the daemons can bind.
    subprocess.run(["ip", "address", "add", "127.0.0.2/8", "dev", "lo"], check=True)
    cluster = Cluster(version, scratch)
    yield cluster
    print(cluster.logs())
    cluster.close()
    subprocess.run(["umount", "--lazy", scratch], check=True)


@pytest.fixture
def cluster(tmp_path: Path) -> Iterator[Cluster]:
    """With the image's Slurm, which runs once the test calls `start`."""
    yield from isolated("24.11", tmp_path)


@pytest.fixture(params=["22.05", "24.11"])
def any_slurm(request: pytest.FixtureRequest, tmp_path: Path) -> Iterator[Cluster]:
    yield from isolated(request.param, tmp_path)


@pytest.fixture
def cloud(cluster: Cluster) -> Cloud:
    return cluster.cloud
