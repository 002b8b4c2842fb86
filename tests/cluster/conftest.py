"""Each file of tests has a cluster of its own. A test leaves it as it found it."""

import contextlib
from collections.abc import Iterator

import pytest
from containers import ContainerCluster
from harness import paths
from harness.plugin import CLUSTER
from harness.process import unshare_network_and_mounts
from harness.zone import Zone


@pytest.fixture(scope="module")
def project(request: pytest.FixtureRequest) -> Iterator[ContainerCluster]:
    """The cluster's config, secrets and settings, before any VM exists."""
    unshare_network_and_mounts()
    zone = Zone(paths.TARGET / "cluster" / request.module.__name__)
    with contextlib.closing(ContainerCluster(zone)) as cluster:
        request.config.stash[CLUSTER] = cluster
        yield cluster
        del request.config.stash[CLUSTER]


@pytest.fixture(scope="module")
def cluster(project: ContainerCluster) -> ContainerCluster:
    """A controller, a login node, and two compute nodes that Slurm created, all ready."""
    project.start()
    # The timer would clear away the failures that tests look for.
    project.control.run("systemctl stop mill-agent-recover.timer")
    for node in project.wake_nodes():
        node.wait_until_ready()
        project.wait_for_node(node.name, "idle")
    return project


@pytest.fixture
def spare_vms(cluster: ContainerCluster) -> Iterator[None]:
    """Deletes the VMs that a test adds."""
    before = cluster.vms.names()
    yield
    for name in cluster.vms.names() - before:
        cluster.vms.delete(name)
