"""No key and no token is in anything that an operator might read or pass on."""

import pytest
from harness.cluster import TOKEN_PREFIX


@pytest.mark.parametrize("name", ["control", "login", "node-std-1"])
def test_logs_and_reports_hold_no_secret(cluster, name):
    assert cluster.leaks(cluster.vm(name)) == []


def test_a_leak_would_be_seen(cluster):
    node = cluster.nodes[1]
    node.run(f"systemd-cat echo {TOKEN_PREFIX}abc; journalctl --sync")
    assert "journal" in cluster.leaks(node)
