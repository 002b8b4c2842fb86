"""The controller creates and deletes VMs that really boot. tests/power has the finer cases."""

import re

import pytest
from harness.process import until

GOOD = "hpc-node-good-1"
NODES = """\
NodeName=DEFAULT State=CLOUD Sockets=1 CoresPerSocket=1 ThreadsPerCore=1
NodeName=hpc-node-good-1 RealMemory=900
NodeName=hpc-node-small-1 RealMemory=800000
NodeName=hpc-node-rare-1 RealMemory=900
PartitionName=all Nodes=ALL Default=YES DefMemPerCPU=600
"""
CLASSES = {"good": "n1-standard-1", "small": "n2-highmem-128", "rare": "t2d-standard-1"}


@pytest.fixture(scope="module")
def elastic(project):
    """Short timers, a class that is short of memory, and one that is out of stock."""
    (project.config / "nodes.conf").write_text(NODES)
    (project.config / "gres.conf").unlink()
    for name, kind in CLASSES.items():
        (project.config / f"nodeclass/{name}.gclass").write_text(f"--machine-type: {kind}\n")
    project.configure_slurm(SuspendTime=10, SuspendTimeout=5)
    project.publish()
    project.cloud.configure(stock={CLASSES["rare"]: 0})
    project.start()
    return project


def compute_vms(cluster):
    return [name for name in cluster.cloud.call("GET", "vms") if "-node-" in name]


def test_a_job_wakes_a_node_and_finishes_on_a_new_vm_when_preempted(elastic):
    assert elastic.control.run("sinfo --noheader --format=%t") == "idle~"
    assert compute_vms(elastic) == []
    script = 'test "$SLURM_RESTART_COUNT" || sleep 3000; hostname -I'
    job = elastic.submit(f"-w {GOOD} --wrap='{script}'")
    until("the job to run", lambda: elastic.job_state(job) == "RUNNING")

    # With no notice and no shutdown, only the controller can find out.
    first_address = elastic.vms[GOOD].address
    elastic.vms.delete(GOOD)
    assert elastic.control.run("systemctl is-active mill-agent-recover.timer") == "active"
    elastic.control.run("systemctl start mill-agent-recover.service")
    assert elastic.finish(job) == elastic.vms[GOOD].address != first_address

    elastic.wait_for_node(GOOD, "idle~")
    until("the VM to go", lambda: not compute_vms(elastic))
    assert f"{GOOD}: created" in elastic.control.run("journalctl --identifier=mill-agent")


def test_the_smoke_test_names_each_class_correctly(elastic):
    done = elastic.login.attempt("mill-agent smoke-test")
    print(done.stderr, done.stdout, sep="\n")
    _, good, rare, small = (re.split(" {2,}", line) for line in done.stdout.splitlines())
    assert done.returncode == 1
    assert (good[0], good[2]) == ("good", "ok")
    assert (rare[0], rare[2]) == ("rare", "out of stock")
    assert (small[0], small[2]) == ("small", "too little memory")
    assert re.search(r"RealMemory=(?!800000)\d+", small[3])
    until("the VMs to go", lambda: not compute_vms(elastic))
