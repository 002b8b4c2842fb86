"""A node that doesn't match its config says why, and how to mend it."""

import json

from harness.cluster import RUNTIME_CONFIG
from harness.process import until


def test_too_little_memory_fails_the_waiter_with_a_fix_that_works(cluster, spare_vms):
    waiter = cluster.waiter("big", 1)
    node = cluster.create("node-big-1", runtime_config=RUNTIME_CONFIG, waiter_path="big")
    assert waiter.outcome() == "failed"
    reason = waiter.variables()[f"failure/{node.name}"]
    fix = json.loads(node.attempt("mill-agent check --json").stdout)["suggestion"]["slurm_conf"]
    assert "800000" in reason
    assert fix in reason

    nodes_conf = cluster.config / "nodes.conf"
    wrong = "NodeName=hpc-node-big-1 RealMemory=800000"
    nodes_conf.write_text(nodes_conf.read_text().replace(wrong, fix))
    cluster.publish()
    cluster.control.run("systemctl restart slurmctld")
    node.run("systemctl restart slurmconf")

    cluster.wait_for_node(node.name, "idle")
    until("READY", lambda: node.signal("slurmd") == "READY")
    until("the waiter's success", lambda: list(waiter.variables()) == [f"success/{node.name}"])
    cluster.control.run(f"scontrol update NodeName={node.name} State=DOWN Reason=deleted")


def test_node_without_its_gpu_runs_no_job(cluster):
    with (cluster.config / "nodeclass/l4.gclass").open("a") as flags:
        flags.write("--metadata: mill-join-timeout=10s\n")
    cluster.publish()
    cluster.control.run("systemctl reload slurmctld")
    gpu_job = cluster.submit("-p gpu -w hpc-node-l4-1 --gres=gpu:1 --wrap='touch ran-without-gpu'")
    node = cluster.vm("node-l4-1")
    status = node.wait_for_phase("failed", "ready")
    assert status["phase"] == "failed" and "/dev/nvidia0" in status["reason"]
    reason = cluster.wait_for_node(node.name, "down.?")
    assert reason.startswith("mill:") and "/dev/nvidia0" in reason
    assert until("a signal", lambda: node.signal("slurmd")).startswith("FAILED: ")
    until("the job to be requeued", lambda: cluster.job_state(gpu_job) == "PENDING")
    assert node.run("systemctl show --value -p ExecMainStartTimestampMonotonic slurmd") == "0"
    cluster.user.run("test ! -e ran-without-gpu")
