"""Boots are slow, so the tests share one cluster. A test leaves it as it found it."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import pytest
from harness.plugin import CLUSTER
from harness.process import until
from harness.vm import Vm
from lab.cluster import LabCluster


@pytest.fixture(scope="session")
def project(pytestconfig: pytest.Config) -> Iterator[LabCluster]:
    """The cluster's config, secrets and settings, before any VM exists."""
    with contextlib.closing(LabCluster()) as cluster:
        pytestconfig.stash[CLUSTER] = cluster
        yield cluster


def misses_filer(node: Vm) -> bool:
    status = node.wait_for_phase("waiting", "ready", "failed")
    return status["phase"] != "waiting" or "filer" in str(status.get("waiting"))


@dataclass
class FirstBoot:
    signals_before_filer: list[str | None]
    status_line_before_filer: str
    controllers_log_before_filer: str
    home_was_missing: bool


@pytest.fixture(scope="session")
def first_boot(project: LabCluster) -> FirstBoot:
    """Boots the shared cluster in the worst order: the filer after the others have missed it."""
    control, login = project.create("control"), project.create("login")
    control.wait_until_ready()
    # The timer would clear away the failures that tests look for. One pass is enough here.
    control.run("systemctl stop mill-agent-recover.timer; systemctl start mill-agent-recover")
    nodes = project.wake_nodes()
    for node in nodes:
        until(f"{node.name} to miss the filer", partial(misses_filer, node))
    seen = FirstBoot(
        [node.signal("slurmd") for node in nodes],
        nodes[0].run("systemctl show --value -p StatusText mill-agent-boot"),
        control.run("journalctl --sync; journalctl --unit=home.automount --unit=mill.automount"),
        # As a user who logs in too early would. Nothing on the controller tries again.
        control.attempt("ls /home").returncode != 0,
    )
    for vm in project.create_filer(), login, *nodes:
        vm.wait_until_ready()
    return seen


@pytest.fixture(scope="session")
def cluster(
    project: LabCluster, first_boot: FirstBoot, request: pytest.FixtureRequest
) -> LabCluster:
    """A filer, a controller, a login node, and two compute nodes that Slurm created, all ready."""
    # A module's `start_early` makes VMs that boot on the idle core while other tests run.
    for module in {getattr(item, "module", None) for item in request.session.items}:
        if start_early := getattr(module, "start_early", None):
            start_early(project)
    return project
