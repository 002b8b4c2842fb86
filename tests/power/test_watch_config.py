"""`watch` on a controller that follows the published config."""

import json

import pytest
from booting import bundle
from harness.process import until
from watched import (
    NODE,
    become,
    finding,
    publish,
    start_job,
    start_node,
    start_watch,
    take_over_config,
)


def announced(cluster):
    summary = cluster.cloud.call("GET", "vms/qw-control/guest-attributes").get("mill/status")
    return json.loads(summary or "{}").get("revision")


@pytest.fixture
def daemonized(cluster):
    """In the foreground, slurmctld doesn't outlive a reconfigure that fails."""
    start_node(cluster)
    cluster.run("scontrol", "shutdown", "slurmctld")
    until("slurmctld to end", lambda: cluster.has_ended("slurmctld"))
    cluster.start_daemon("slurmctld", "/usr/sbin/slurmctld")
    until("slurmctld", lambda: " is UP" in cluster.attempt("scontrol", "ping").stdout)
    yield cluster
    cluster.run("scontrol", "shutdown", "slurmctld")


def test_the_controller_takes_a_good_config_and_no_other(daemonized):
    cluster = daemonized
    become(cluster, "qw-control", "control")
    cluster.cloud.set(follow_config="true")
    take_over_config(cluster)
    job = start_job(cluster)
    start_watch(cluster)
    conf = cluster.root / "tmp/config/slurm.conf"

    good = conf.read_text() + "NodeName=qw-node-new-[1-2] Port=[7011-7012]\n"
    conf.write_text(good)
    publish(cluster, "r2")
    until("the announcement", lambda: announced(cluster) == "r2")
    assert cluster.state("qw-node-new-2") == "idle~"

    for revision, text, cause in [
        ("r3", good.replace("std-[1-3] Port=[7001", "std-[2-3] Port=[7002"), f"removes {NODE}"),
        ("r4", good + "NodeName=n1 RealMemory=16G\n", "RealMemory"),
        # Slurm has this plugin, and only slurmctld finds that it is not installed.
        ("r5", good + "JobCompType=jobcomp/elasticsearch\n", "revision r2 is back"),
    ]:
        conf.write_text(text)
        publish(cluster, revision)
        until(cause, lambda cause=cause: cause in (finding(cluster, "config-refused") or ""))
        assert (cluster.root / "etc/slurm/slurm.conf").read_text() == good
        assert (announced(cluster), cluster.job(job)) == ("r2", "RUNNING")
    assert "rolled back" in cluster.agent("slurmconf", code=78)["error"]["message"]

    conf.write_text(good + "KillWait=7\n")
    publish(cluster, "r6")
    until("the announcement", lambda: announced(cluster) == "r6")
    assert "= 7 sec" in cluster.run("scontrol", "show", "config")
    assert finding(cluster, "config-refused") is None


def test_slurm_loses_the_jobs_of_a_dropped_partition_so_such_a_config_is_refused(any_slurm):
    cluster = any_slurm
    cluster.start("PartitionName=old Nodes=ALL", boot_vms=False)
    job = cluster.run("sbatch", "--parsable", "--hold", "-pold", "-o/dev/null", "--wrap=true")
    cluster.cloud.call("PUT", "project/attributes/qw_slurm_config", bundle(cluster))
    assert "partition old, which has jobs" in cluster.agent("slurmconf", code=1)["error"]["message"]

    conf = cluster.root / "etc/slurm/slurm.conf"
    conf.write_text(conf.read_text().replace("PartitionName=old", "PartitionName=new"))
    cluster.run("scontrol", "reconfigure")
    until("the job to go", lambda: job not in cluster.run("squeue", "--noheader", "--format=%i"))
