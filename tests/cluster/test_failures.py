"""A boot that fails names its cause, and recovers by itself once the cause is gone."""

import contextlib
import os
import shutil

import pytest
from harness import paths
from harness.process import run, until


@pytest.fixture(scope="module", autouse=True)
def unlimited_guest_attributes(project):
    """These tests boot one VM again and again, and would wait out Google's limit each time."""
    project.cloud.configure(guest_window_ms=0)


@pytest.fixture
def node(cluster):
    return cluster.nodes[1]


def recovers(cluster, node):
    node.wait_for_phase("ready")
    cluster.wait_for_node(node.name, "idle")


@contextlib.contextmanager
def own_config(cluster, vm, files):
    """Gives one VM a bundle with these files changed."""
    config = cluster.zone.scratch / "own-config"
    shutil.rmtree(config, ignore_errors=True)
    shutil.copytree(cluster.config, config)
    for name, text in files.items():
        (config / name).parent.mkdir(parents=True, exist_ok=True)
        (config / name).write_text(text)
        (config / name).chmod(0o755)
    with vm.attribute("hpc_slurm_config", run(paths.AGENT, "config", "pack", "--no-lint", config)):
        yield


def test_controller_has_no_name(cluster, node):
    control, network = cluster.control, cluster.zone.network
    network.set_dns(control.name, None)
    try:
        assert "DNS" in node.failure()
    finally:
        network.set_dns(control.name, control.address)
    recovers(cluster, node)


def test_controller_is_down(cluster, node):
    cluster.control.run("systemctl stop slurmctld")
    try:
        assert "slurmctld" in node.failure()
        assert cluster.login.rerun_agent()["phase"] == "ready"
    finally:
        cluster.control.run("systemctl start slurmctld")
    recovers(cluster, node)


def test_wrong_key(cluster, node):
    cluster.cloud.add_secret("hpc-munge", os.urandom(128))
    with node.attribute("mill-munge-secret", "hpc-munge/versions/2"):
        assert "wrong key" in node.failure()
    recovers(cluster, node)


def test_node_is_not_in_the_config_and_later_lifts_its_own_drain(cluster, node):
    without = (cluster.config / "nodes.conf").read_text().replace("std-[1-2]", "std-1")
    with own_config(cluster, node, {"nodes.conf": without}):
        assert node.name in node.failure()
    recovers(cluster, node)


def test_unfit_node_lifts_its_own_drain_but_not_an_administrators(cluster, node):
    line = "NodeName=hpc-node-std-[1-2] RealMemory=900"
    with_gpu = (cluster.config / "nodes.conf").read_text().replace(line, f"{line} Gres=gpu:1")
    gres = (cluster.config / "gres.conf").read_text()
    gres += "NodeName=hpc-node-std-[1-2] Name=gpu File=/dev/nvidia0\n"
    unfit = {"nodes.conf": with_gpu, "gres.conf": gres}
    with own_config(cluster, node, unfit):
        node.failure()
        assert cluster.wait_for_node(node.name, "drain").startswith("mill:")
    recovers(cluster, node)

    cluster.control.run(f"scontrol update NodeName={node.name} State=DRAIN Reason='bad fan'")
    try:
        with own_config(cluster, node, unfit):
            node.failure()
        assert node.rerun_agent()["phase"] == "ready"
        assert cluster.node_state(node.name) == ("drain", "bad fan")
    finally:
        cluster.control.run(f"scontrol update NodeName={node.name} State=RESUME")


@pytest.mark.parametrize("script", ["exit 3", "sleep 1000"])
def test_hook_that_fails_or_hangs_is_named(cluster, script):
    login = cluster.login
    hooks = {
        "hooks/login.d/10-bad": f"#!/bin/sh\n{script}\n",
        "hooks/login.d/20-later": "#!/bin/sh\ntouch /run/later\n",
    }
    with own_config(cluster, login, hooks), login.attribute("mill-hook-timeout", "3s"):
        assert "hooks/login.d/10-bad" in login.failure()
        login.run("systemctl stop mill-agent-boot; test ! -e /run/later")
        until("the hook to be gone", lambda: login.attempt("pidof sleep").returncode == 1, 60)
    assert login.rerun_agent()["phase"] == "ready"
