"""The shared cluster boots with no hand on it, and runs jobs."""

from lab.network import DOMAIN, HOST
from lab.process import until

SERVICES = {
    "filer": "nfsd",
    "control": "slurmctld",
    "login": "slurmconf",
    "node-std-1": "slurmd",
    "node-std-2": "slurmd",
}


def test_waiter_succeeds_though_the_filer_boots_last(cluster, first_boot):
    assert first_boot.waiter_before_filer == "pending"
    assert first_boot.signals_before_filer == [None, None]
    assert "waiting for /mill" in first_boot.status_line_before_filer
    assert first_boot.waiter.outcome() == "succeeded"
    assert set(first_boot.waiter.variables()) == {f"success/hpc-{name}" for name in SERVICES}
    for name, service in SERVICES.items():
        until(f"{name} to signal", lambda: cluster.vm(name).signal(service) == "READY")  # noqa: B023


def test_no_service_asks_for_the_absent_filer(first_boot):
    assert "Set up automount home.automount" in first_boot.controllers_log_before_filer
    assert "Got automount request" not in first_boot.controllers_log_before_filer


def test_a_late_filer_leaves_no_failed_unit(cluster, first_boot):
    assert first_boot.home_was_missing
    failed = {name: cluster.vm(name).run("systemctl --failed --no-legend") for name in SERVICES}
    assert failed == dict.fromkeys(SERVICES, "")


def test_job_writes_to_mill(cluster):
    cluster.finish(cluster.submit("--wrap='echo $SLURM_JOB_NAME >/mill/data/proof' -J written"))
    on_disk = "/srv/mill/burrmill/data/proof"
    assert cluster.filer.run(f"cat {on_disk}; stat -c %u:%g {on_disk}") == "written\n60004:60000"


def test_job_on_two_nodes_names_both(cluster):
    output = cluster.finish(cluster.submit('-N2 --wrap="srun hostname"'))
    assert sorted(output.splitlines()) == ["hpc-node-std-1", "hpc-node-std-2"]


def test_each_role_runs_only_its_own_services(cluster):
    daemons = ["munge", "slurmd", "slurmctld", "nfs-server", "autofs"]
    expected = {
        "filer": {"nfs-server"},
        "control": {"munge", "slurmctld"},
        "login": {"munge"},
        "node-std-1": {"munge", "slurmd"},
    }
    for name, wanted in expected.items():
        vm = cluster.vm(name)
        states = vm.attempt(f"systemctl is-active {' '.join(daemons)}").stdout.split()
        assert {d for d, state in zip(daemons, states, strict=True) if state == "active"} == wanted
        assert vm.run("systemctl --failed --no-legend") == ""


def test_host_name_outlasts_dhcp(cluster):
    # This is the request that networkd makes with a lease's host name.
    cluster.login.run(f"hostnamectl hostname --transient hpc-login.{DOMAIN}")
    assert cluster.login.run("hostname") == "hpc-login"


def test_time_comes_from_the_metadata_server(cluster):
    for vm in cluster.filer, cluster.nodes[0]:
        assert vm.run("timedatectl show-timesync --value -p ServerName") == HOST


def test_hooks_run_in_order_before_the_service(cluster):
    runs = cluster.nodes[0].run("cat /run/lab-hooks").splitlines()
    assert runs[:2] == ["first, slurmd inactive", "second"]
    assert cluster.control.attempt("test -e /run/lab-hooks").returncode == 1


def test_filer_speaks_only_nfs4_and_only_to_its_subnet(cluster):
    versions = cluster.filer.run("cat /proc/fs/nfsd/versions").split()
    assert "+4.2" in versions and "+3" not in versions
    clients = {line.split()[-1] for line in cluster.filer.run("exportfs | xargs -n2").splitlines()}
    assert clients == {"10.77.0.0/24"}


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


def test_rerunning_the_agent_leaves_a_healthy_daemon_alone(cluster):
    node, started = cluster.nodes[0], "systemctl show -p InvocationID slurmd munge"
    before = node.run(started)
    node.run("systemctl restart mill-agent-boot")
    node.wait_until_ready()
    assert node.run(started) == before
