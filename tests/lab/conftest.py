"""Boots are slow, so the tests share one cluster. A test leaves it as it found it."""

import contextlib
from collections.abc import Generator, Iterator
from dataclasses import dataclass

import pytest
from lab import paths
from lab.cloud import Waiter
from lab.cluster import Cluster
from lab.lab import Lab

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


@dataclass
class FirstBoot:
    waiter: Waiter
    waiter_before_filer: str
    signals_before_filer: list[str | None]


@pytest.fixture(scope="session")
def first_boot(project: Cluster) -> FirstBoot:
    """Boots the shared cluster in the worst order: the filer after the others have missed it."""
    waiter = project.waiter("ready", 5)
    vms = project.create_all_but_filer()
    for node in project.nodes:
        node.wait_for_phase("waiting", "ready", "failed")
    seen = FirstBoot(waiter, waiter.state(), [node.signal("slurmd") for node in project.nodes])
    for vm in project.create_filer(), *vms:
        vm.wait_until_ready()
    return seen


@pytest.fixture(scope="session")
def cluster(project: Cluster, first_boot: FirstBoot) -> Cluster:
    """A filer, a controller, a login node and two compute nodes, all ready."""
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
