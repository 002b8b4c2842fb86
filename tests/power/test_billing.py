"""No VM bills in silence: it is deleted, or `status` and the banner say why not."""

import json

import pytest
from harness.paths import REPO
from harness.process import until
from power_cluster import AGENT, SLURM_CONF

ONE, TWO, THREE = (f"qw-node-std-{n}" for n in (1, 2, 3))
BIG = "qw-node-big-1"
WITHOUT_THREE = SLURM_CONF.replace("std-[1-3] Port=[7001-7003]", "std-[1-2] Port=[7001-7002]")


def starter_lines(*keys):
    lines = (REPO / "examples/starter-config/slurm.conf").read_text().splitlines()
    found = [line for line in lines if line.partition("=")[0] in keys]
    assert len(found) == len(keys)
    return found


def said(cluster, code):
    """What `status` says under a code. The banner must say it too."""
    cluster.write("run/mill-agent/status.json", json.dumps({"role": "control", "phase": "ready"}))
    findings = cluster.agent("status", user=12345)["findings"]
    messages = [finding["message"] for finding in findings if finding["code"] == code]
    assert all(message[:100] in cluster.run(AGENT, "banner") for message in messages)
    return " ".join(messages)


def wake(cluster, nodes):
    cluster.update(nodes, "POWER_UP")
    cluster.wait_for(nodes, "idle")


def restart_with(cluster, conf):
    cluster.stop("slurmctld")
    cluster.write("etc/slurm/slurm.conf", conf)
    cluster.start_daemon("slurmctld", "/usr/sbin/slurmctld", "-D", "-i")
    until("slurmctld", lambda: cluster.logs().count("Running as primary") == 2)


def test_the_vm_of_a_node_that_a_rollback_dropped_is_deleted(any_slurm):
    cluster, cloud = any_slurm, any_slurm.cloud
    cluster.start()
    wake(cluster, THREE)
    restart_with(cluster, WITHOUT_THREE)

    cluster.write("etc/slurm/slurm.conf", SLURM_CONF)
    assert cluster.recover() == cluster.recover() == {"report": [THREE]}
    assert f"{THREE} still bills" in said(cluster, "vm-billing")
    cluster.write("etc/slurm/slurm.conf", WITHOUT_THREE)
    assert cluster.recover() == {"suspect": [THREE]}
    assert cluster.recover() == {"delete-vm": [THREE]}
    until("the VM to go", lambda: not cloud.nodes())
    assert (cluster.recover(), said(cluster, "vm-billing")) == ({}, "")


def test_so_is_the_last_when_no_cloud_node_is_left(cluster, cloud):
    cluster.start()
    wake(cluster, ONE)
    lines = [line for line in SLURM_CONF.splitlines() if not line.startswith("NodeName")]
    restart_with(cluster, "\n".join([*lines, "NodeName=static NodeAddr=127.0.0.1", ""]))
    assert [cluster.recover() for _ in range(2)] == [{"suspect": [ONE]}, {"delete-vm": [ONE]}]


def test_a_vm_that_cannot_be_deleted_or_seen_shows_in_status(cluster, cloud):
    cluster.start(boot_vms=False)
    cloud.add_vm(ONE)
    refusal = json.dumps({"error": {"message": "It is protected against deletion."}})
    cloud.fault("instances/", {"status": {"status": 400, "body": refusal}}, method="DELETE")
    cluster.recover()
    cluster.agent("power", "recover", code=1)
    assert "protected against deletion" in said(cluster, "vm-billing")

    fault = cloud.fault("instances?", {"status": {"status": 403, "body": "no"}})
    cluster.agent("power", "recover", code=1)
    assert "cannot list the VMs" in said(cluster, "recover-failed")
    assert ONE in said(cluster, "vm-billing")
    cloud.call("DELETE", f"faults/{fault}")
    cloud.call("DELETE", f"vms/{ONE}")
    cluster.recover()
    assert said(cluster, "recover-failed") + said(cluster, "vm-billing") == ""


@pytest.mark.parametrize("state", ["DRAIN", "DOWN"])
def test_the_starter_config_keeps_only_an_administrators_node(cluster, cloud, state):
    cluster.start("SuspendTime=15", *starter_lines("SuspendExcStates"))
    # Slurm refuses the big node's registration.
    cluster.update(BIG, "POWER_UP")
    wake(cluster, "qw-node-std-[1-3]")
    cluster.update(ONE, state, "Reason=debugging")
    cluster.update(TWO, state, "Reason=mill: no GPU")
    cluster.update(THREE, "DRAIN", "Reason=Kill task failed")
    assert "suspend" not in cluster.recover()

    until("the others to go", lambda: cluster.recover() and cloud.nodes() == [ONE])
    assert cluster.reason(ONE) == "debugging"
    assert f"{ONE} still bills: an administrator holds" in said(cluster, "vm-billing")
    cluster.update(ONE, "POWER_DOWN")
    until("its VM to go", lambda: not cloud.nodes())


def test_with_the_starters_rates_a_stock_out_of_many_nodes_is_taken_back_at_once(cluster, cloud):
    cloud.configure(stock={"n2-standard-2": 100})
    many = "qw-node-std-[4-1003]"
    nodes = f"NodeName={many} NodeAddr=127.0.0.1 Port=[8004-9003]"
    cluster.start(nodes, *starter_lines("ResumeRate", "SuspendRate"), boot_vms=False)
    cluster.update(many, "POWER_UP")

    def states():
        return sorted(cluster.run("sinfo", "-h", f"--nodes={many}", "--format=%D %t").split("\n"))

    # At Slurm's own rates, this takes a quarter of an hour.
    until("the nodes to be back", lambda: states() == ["100 idle#", "900 down~"])
