"""A node that doesn't match its config says why, and how to mend it."""

import json

import pytest
from lab.machine import Machine
from lab.process import until


@pytest.fixture(scope="module")
def gpu_job(cluster):
    """A job that wakes a GPU node. Its VM, which has no GPU, boots beside one short of memory."""
    name = "hpc-node-l4-1"
    job = cluster.submit(f"-p gpu -w {name} --gres=gpu:1 --wrap='touch /mill/data/ran-without-gpu'")
    cluster.wait_for_node(name, "(alloc|mix)#")
    until("Slurm's resume program", lambda: name in cluster.cloud.call("GET", "vms"))
    machine = Machine(attributes={"cluster": "hpc", "mill-join-timeout": "20s"})
    machine.attributes["mill-waiter-path"] = "gpu"
    cluster.lab.adopt(name, machine)
    yield job
    cluster.control.run(f"scancel {job}")
    cluster.lab.delete(name)


def test_too_little_memory_fails_the_waiter_with_a_fix_that_works(cluster, gpu_job, spare_vms):
    waiter = cluster.waiter("big", 1)
    node = cluster.create("node-big-1", Machine(memory_mib=1024), waiter_path="big")
    assert waiter.outcome() == "failed"
    reason = waiter.variables()[f"failure/{node.name}"]
    fix = json.loads(node.attempt("mill-agent check --json").stdout)["suggestion"]["slurm_conf"]
    assert "4000" in reason
    assert fix in reason

    nodes_conf = cluster.config / "nodes.conf"
    wrong = "NodeName=hpc-node-big-1 RealMemory=4000"
    nodes_conf.write_text(nodes_conf.read_text().replace(wrong, fix))
    cluster.publish()
    cluster.control.run("systemctl restart slurmctld")
    node.run("systemctl restart slurmconf")

    cluster.wait_for_node(node.name, "idle")
    until("READY", lambda: node.signal("slurmd") == "READY")
    until("the waiter's success", lambda: list(waiter.variables()) == [f"success/{node.name}"])
    cluster.control.run(f"scontrol update NodeName={node.name} State=DOWN Reason=deleted")


def test_node_without_its_gpu_runs_no_job(cluster, gpu_job):
    node = cluster.vm("node-l4-1")
    status = node.wait_for_phase("failed", "ready")
    assert status["phase"] == "failed" and "/dev/nvidia0" in status["reason"]
    reason = cluster.wait_for_node(node.name, "down.?")
    assert reason.startswith("mill:") and "/dev/nvidia0" in reason
    assert until("a signal", lambda: node.signal("slurmd")).startswith("FAILED: ")
    until("the job to be requeued", lambda: cluster.job_state(gpu_job) == "PENDING")
    assert node.run("systemctl show --value -p ExecMainStartTimestampMonotonic slurmd") == "0"
    cluster.filer.run("test ! -e /srv/mill/burrmill/data/ran-without-gpu")
