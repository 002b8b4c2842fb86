"""For pytest: a failed test keeps the journals of its cluster."""

from collections.abc import Generator
from typing import Any

import pytest

from .cluster import Cluster

CLUSTER = pytest.StashKey[Cluster[Any]]()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item,
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    cluster = item.config.stash.get(CLUSTER, None)
    if cluster and report.failed and report.when != "teardown":
        cluster.vms.save_logs()
        report.sections.append(("logs", f"Consoles and journals are in {cluster.zone.logs}"))
    return report
