"""The controller creates and deletes real VMs. tests/power has the finer cases."""

import contextlib
import re

import pytest
from lab.elastic import ElasticCluster
from lab.process import until

GOOD = "qw-node-good-1"


@pytest.fixture(scope="module")
def elastic(lab):
    with contextlib.closing(ElasticCluster(lab)) as cluster:
        control = cluster.create("control", cns_disk="qw-cns")
        for vm in cluster.create_filer(), control, cluster.create("login"):
            vm.wait_until_ready()
        yield cluster


def test_a_job_wakes_a_node_and_finishes_on_a_new_vm_when_preempted(elastic):
    assert elastic.control.run("sinfo --noheader --format=%t") == "idle~"
    assert elastic.compute_vms() == []
    script = 'test "$SLURM_RESTART_COUNT" || sleep 3000; hostname -I; findmnt -no OPTIONS /opt'
    job = elastic.submit(f"-w {GOOD} --wrap='{script}'")
    elastic.wait_for_node(GOOD, "alloc#")
    until("the job to run", lambda: elastic.job_state(job) == "RUNNING", every=3)

    # With no notice and no shutdown, only the controller can find out.
    first_address = elastic.lab.vms[GOOD].address
    elastic.lab.delete(GOOD)
    assert elastic.control.run("systemctl is-active mill-agent-recover.timer") == "active"
    elastic.control.run("systemctl start mill-agent-recover.service")
    address, options = elastic.finish(job).splitlines()
    assert address.split()[0] != first_address
    assert options.startswith("ro,")

    elastic.wait_for_node(GOOD, "idle~")
    until("the VM to go", lambda: not elastic.compute_vms())
    assert f"{GOOD}: created" in elastic.control.run("journalctl --identifier=mill-agent")


def test_the_smoke_test_names_each_class_correctly(elastic):
    done = elastic.login.attempt("mill-agent smoke-test")
    print(done.stderr, done.stdout, sep="\n")
    _, good, rare, small = (re.split(" {2,}", line) for line in done.stdout.splitlines())
    assert done.returncode == 1
    assert (good[0], good[2]) == ("good", "ok")
    assert (rare[0], rare[2]) == ("rare", "out of stock")
    assert (small[0], small[2]) == ("small", "too little memory")
    assert re.search(r"RealMemory=9\d\d", small[3])
    until("the VMs to go", lambda: not elastic.compute_vms())
