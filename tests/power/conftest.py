"""The fixtures: a controller, and its cloud."""

from collections.abc import Iterator

import pytest
from power_cloud import Cloud
from power_cluster import Cluster, isolated_cluster


def with_logs(version: str) -> Iterator[Cluster]:
    with isolated_cluster(version) as cluster:
        yield cluster
        print(cluster.logs())


@pytest.fixture
def cluster() -> Iterator[Cluster]:
    """With the image's Slurm, which runs once the test calls `start`."""
    yield from with_logs("24.11")


@pytest.fixture(params=["22.05", "24.11"])
def any_slurm(request: pytest.FixtureRequest) -> Iterator[Cluster]:
    yield from with_logs(request.param)


@pytest.fixture
def cloud(cluster: Cluster) -> Cloud:
    return cluster.cloud
