"""The failures of a boot that take NFS or a clock. tests/cluster has the others."""

import pytest


@pytest.fixture
def node(cluster):
    """It must recover by itself once the test has removed the cause."""
    node = cluster.nodes[1]
    yield node
    node.wait_for_phase("ready")
    cluster.wait_for_node(node.name, "idle")


def test_hung_filer_does_not_hang_the_agent(cluster, node):
    cluster.filer.run("echo 0 >/proc/fs/nfsd/threads")
    # The port is open, and nothing answers.
    cluster.filer.run("systemd-socket-activate -l 2049 sleep 1000 &>/dev/null & echo $! >/run/deaf")
    try:
        assert "/mill" in node.failure()
    finally:
        cluster.filer.run("kill $(</run/deaf); systemctl restart nfs-server")


def test_clock_skew(node):
    node.run("systemctl stop systemd-timesyncd; date --set='-1 hour'")
    try:
        assert "clock skew" in node.failure()
    finally:
        node.run("systemctl start systemd-timesyncd")
