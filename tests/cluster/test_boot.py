"""The cluster boots with no hand on it, and runs jobs."""

import pytest
from harness.network import DOMAIN
from harness.process import until

DAEMONS = ["munge", "slurmd", "slurmctld", "nfs-server", "autofs"]


@pytest.mark.parametrize(
    ("name", "signal", "daemons"),
    [
        ("control", "slurmctld", {"munge", "slurmctld"}),
        ("login", "slurmconf", {"munge"}),
        ("node-std-1", "slurmd", {"munge", "slurmd"}),
    ],
)
def test_each_role_signals_and_runs_only_its_own_services(cluster, name, signal, daemons):
    vm = cluster.vm(name)
    until("the signal", lambda: vm.signal(signal) == "READY")
    states = vm.attempt(f"systemctl is-active {' '.join(DAEMONS)}").stdout.split()
    assert {d for d, state in zip(DAEMONS, states, strict=True) if state == "active"} == daemons
    assert vm.run("systemctl --failed --no-legend") == ""


def test_job_on_two_nodes_names_both(cluster):
    output = cluster.finish(cluster.submit('-N2 --wrap="srun hostname"'))
    assert sorted(output.splitlines()) == ["hpc-node-std-1", "hpc-node-std-2"]


def test_host_name_outlasts_dhcp(cluster):
    # This is the request that networkd makes with a lease's host name.
    cluster.login.run(f"hostnamectl hostname --transient hpc-login.{DOMAIN}")
    assert cluster.login.run("hostname") == "hpc-login"


def test_hooks_run_in_order_before_the_service(cluster):
    runs = cluster.nodes[0].run("cat /run/lab-hooks").splitlines()
    assert runs[:2] == ["first, slurmd inactive", "second"]
    assert cluster.control.attempt("test -e /run/lab-hooks").returncode == 1


def test_corrupt_bundle_fails_the_reload_and_changes_nothing(cluster):
    login, revision = cluster.login, "cat /etc/slurm/.commit_id"
    before = login.run(revision)
    cluster.publish_raw("# broken\nH4sIAAAAAAAAA+3OMQ6CQBCF4a09xZ4AZ\n")
    try:
        assert login.attempt("systemctl reload slurmconf").returncode != 0
        assert "bundle" in login.run("journalctl --sync; journalctl -u slurmconf -p err")
        assert login.run(revision) == before
        assert "hpc-node-std-[1-2]" in cluster.user.run("sinfo")
    finally:
        mended = cluster.publish()
    login.run("systemctl reload slurmconf")
    assert login.run(revision) == mended


def test_daemons_restart_on_the_last_good_config(cluster):
    node = cluster.nodes[1]
    cluster.publish_raw("not a bundle")
    try:
        node.run("systemctl restart slurmd")
        assert "Active Steps" in node.run("scontrol show slurmd")
    finally:
        mended = cluster.publish()
    node.run("systemctl reload slurmd")
    assert node.run("cat /etc/slurm/.commit_id") == mended
    cluster.wait_for_node(node.name, "idle")


def test_a_restart_in_the_middle_of_a_reload_kills_no_slurmd(cluster):
    node = cluster.nodes[1]
    for _ in range(3):
        # Unless this waits for slurmd to fork, the old one just stops.
        node.run(
            "old=$(systemctl show --value -p MainPID slurmd); kill -HUP $old\n"
            "until [[ ! -e /proc/$old || $(cat /proc/$old/task/*/children) ]]; do :; done\n"
            "systemctl restart slurmd"
        )
        assert "timed out" not in node.run("journalctl --sync; journalctl UNIT=slurmd.service")
    cluster.wait_for_node(node.name, "idle")


def test_rerunning_the_agent_leaves_a_healthy_daemon_alone(cluster):
    node, started = cluster.nodes[0], "systemctl show -p InvocationID slurmd munge"
    before = node.run(started)
    node.run("systemctl restart mill-agent-boot")
    node.wait_until_ready()
    assert node.run(started) == before


def test_ssh_between_machines_trusts_the_shared_host_key(cluster):
    cluster.user.run(
        "test -e key || ssh-keygen -q -t ed25519 -N '' -f key\n"
        "install -D -m600 key.pub .ssh/authorized_keys"
    )
    ssh = "ssh -i key -oBatchMode=yes -oStrictHostKeyChecking=yes -oUserKnownHostsFile=/dev/null"
    done = cluster.user.attempt(f"{ssh} hpc-control hostname")
    assert (done.stdout, done.stderr) == ("hpc-control\n", "")
    for name in "login", "node-std-1":
        offered = cluster.login.run(f"ssh-keyscan -T60 -q -t ed25519 hpc-{name}")
        assert offered == f"hpc-{name} {cluster.public_host_key}"
