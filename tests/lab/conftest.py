"""Boots are slow, so the tests share one cluster. A test leaves it as it found it."""

import contextlib
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from functools import partial

import pytest
from lab import paths
from lab.cloud import Waiter
from lab.cluster import Cluster
from lab.lab import Lab
from lab.process import until
from lab.vm import Vm

_LAB = pytest.StashKey[Lab]()


@pytest.fixture(scope="session")
def lab(pytestconfig: pytest.Config) -> Iterator[Lab]:
    with contextlib.closing(Lab()) as lab:
        pytestconfig.stash[_LAB] = lab
        yield lab


@pytest.fixture(scope="session")
def project(lab: Lab) -> Cluster:
    """The cluster's config, secrets and settings, for tests that need none of its VMs."""
    return Cluster(lab)


def misses_filer(node: Vm) -> bool:
    status = node.wait_for_phase("waiting", "ready", "failed")
    return status["phase"] != "waiting" or "filer" in str(status.get("waiting"))


@dataclass
class FirstBoot:
    waiter: Waiter
    waiter_before_filer: str
    signals_before_filer: list[str | None]
    status_line_before_filer: str
    controllers_log_before_filer: str
    home_was_missing: bool


@pytest.fixture(scope="session")
def first_boot(project: Cluster) -> FirstBoot:
    """Boots the shared cluster in the worst order: the filer after the others have missed it."""
    waiter = project.waiter("ready", 5)
    vms = project.create_all_but_filer()
    control = project.control
    control.wait_until_ready()
    # The timer would clear away the failures that tests look for. One pass is enough here.
    control.run("systemctl stop mill-agent-recover.timer; systemctl start mill-agent-recover")
    for node in project.nodes:
        until(f"{node.name} to miss the filer", partial(misses_filer, node))
    seen = FirstBoot(
        waiter,
        waiter.state(),
        [node.signal("slurmd") for node in project.nodes],
        project.nodes[0].run("systemctl show --value -p StatusText mill-agent-boot"),
        control.run("journalctl --sync; journalctl --unit=home.automount --unit=mill.automount"),
        # As a user who logs in too early would. Nothing on the controller tries again.
        control.attempt("ls /home").returncode != 0,
    )
    for vm in project.create_filer(), *vms:
        vm.wait_until_ready()
    return seen


@pytest.fixture(scope="session")
def cluster(project: Cluster, first_boot: FirstBoot, request: pytest.FixtureRequest) -> Cluster:
    """A filer, a controller, a login node and two compute nodes, all ready."""
    # A module's `start_early` makes VMs that boot on the idle core while other tests run.
    for module in {getattr(item, "module", None) for item in request.session.items}:
        if start_early := getattr(module, "start_early", None):
            start_early(project)
    return project


@pytest.fixture
def spare_vms(lab: Lab) -> Iterator[None]:
    """Deletes the VMs that a test adds."""
    before = set(lab.vms)
    yield
    for name in set(lab.vms) - before:
        lab.delete(name)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item,
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.failed and report.when != "teardown" and (lab := item.config.stash.get(_LAB, None)):
        lab.save_logs()
        report.sections.append(("lab", f"Serial consoles and journals are in {paths.LOGS}"))
    return report
