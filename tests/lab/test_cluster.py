"""The shared cluster boots with no hand on it, though its filer comes last."""

from harness.network import HOST
from harness.process import until

SERVICES = {
    "filer": "nfsd",
    "control": "slurmctld",
    "login": "slurmconf",
    "node-std-1": "slurmd",
    "node-std-2": "slurmd",
}


def test_nodes_wait_for_the_filer_and_then_signal(cluster, first_boot):
    assert first_boot.signals_before_filer == [None, None]
    assert "waiting for /mill" in first_boot.status_line_before_filer
    for name, service in SERVICES.items():
        until(f"{name} to signal", lambda: cluster.vm(name).signal(service) == "READY")  # noqa: B023


def test_no_service_asks_for_the_absent_filer(first_boot):
    assert "Set up automount home.automount" in first_boot.controllers_log_before_filer
    assert "Got automount request" not in first_boot.controllers_log_before_filer


def test_a_late_filer_leaves_no_failed_unit(cluster, first_boot):
    assert first_boot.home_was_missing
    failed = {name: cluster.vm(name).run("systemctl --failed --no-legend") for name in SERVICES}
    assert failed == dict.fromkeys(SERVICES, "")


def test_filer_runs_only_nfs_and_leaks_no_secret(cluster):
    states = cluster.filer.attempt("systemctl is-active nfs-server munge slurmd slurmctld autofs")
    assert states.stdout.split() == ["active"] + ["inactive"] * 4
    assert cluster.leaks(cluster.filer) == []


def test_job_writes_to_mill(cluster):
    cluster.finish(cluster.submit("--wrap='echo $SLURM_JOB_NAME >/mill/data/proof' -J written"))
    on_disk = "/srv/mill/burrmill/data/proof"
    assert cluster.filer.run(f"cat {on_disk}; stat -c %u:%g {on_disk}") == "written\n60004:60000"


def test_time_comes_from_the_metadata_server(cluster):
    for vm in cluster.filer, cluster.nodes[0]:
        assert vm.run("timedatectl show-timesync --value -p ServerName") == HOST


def test_filer_speaks_only_nfs4_and_only_to_its_subnet(cluster):
    versions = cluster.filer.run("cat /proc/fs/nfsd/versions").split()
    assert "+4.2" in versions and "+3" not in versions
    clients = {line.split()[-1] for line in cluster.filer.run("exportfs | xargs -n2").splitlines()}
    assert clients == {"10.77.0.0/24"}
