"""`power resume` when Google falls short, and what Slurm hears of it."""

import socket

import pytest
from harness.process import until
from power_cluster import SLURM_USER

ONE, TWO, THREE = (f"qw-node-std-{n}" for n in (1, 2, 3))
ALL = "qw-node-std-[1-3]"
both_ways_of_refusing = pytest.mark.parametrize("up_front", [False, True])


def test_a_job_takes_a_node_from_idle_to_a_vm_and_back(any_slurm):
    cluster, cloud = any_slurm, any_slurm.cloud
    held = cloud.fault("bulkInsert", "hold_request")
    cluster.start("SuspendTime=3")
    job = cluster.submit(ONE)
    cluster.wait_for(ONE, "alloc#")
    cloud.call("DELETE", f"faults/{held}")
    cluster.wait_for_job(job, "COMPLETED")
    cluster.wait_for(ONE, "idle~")
    until("the VM to go", lambda: not cloud.nodes())


def test_it_needs_no_root_no_streams_and_no_environment(cluster, cloud):
    for program, vms in ("resume", [ONE, TWO, THREE]), ("suspend", []):
        script = f"exec env -i /usr/local/sbin/slurm_{program}.sh '{ALL}' <&- >&- 2>&-"
        assert cluster.attempt("sh", "-c", script, user=SLURM_USER).returncode == 0
        assert cloud.nodes() == vms


def test_under_slurm_it_logs_to_the_journal(any_slurm):
    path = any_slurm.write("run/systemd/journal/socket", "")
    path.unlink()
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as journal:
        journal.bind(str(path))
        path.chmod(0o666)
        journal.settimeout(60)
        any_slurm.start(boot_vms=False)
        any_slurm.update(ONE, "POWER_UP")
        until("the entry", lambda: f"{ONE}: created".encode() in journal.recv(65536))


def test_one_request_is_made_for_each_class(cluster, cloud):
    cluster.power("resume", "qw-node-std-[1-1000],qw-node-big-1")
    assert sorted(order["count"] for order in cloud.orders()) == ["1", "1000"]
    calls = [entry["path"] for entry in cloud.call("GET", "requests")]
    assert (
        len([path for path in calls if "computeMetadata" not in path and "/wait" not in path]) == 4
    )


@pytest.mark.parametrize("idle_on_suspend", [True, False])
def test_a_stock_out_requeues_the_job_and_shows_in_sinfo(any_slurm, idle_on_suspend):
    cluster = any_slurm
    cluster.cloud.configure(stock={"n2-standard-2": 0})
    cluster.start(idle_on_suspend=idle_on_suspend)
    job = cluster.submit(ONE)
    cluster.wait_for(ONE, "down~")
    assert cluster.reason(ONE).startswith("mill: out of stock: ZONE_RESOURCE_POOL_EXHAUSTED: The")
    assert cluster.job(job) == "PENDING"

    cluster.cloud.configure(stock={})
    assert cluster.recover() == {"return": [ONE]}
    cluster.wait_for_job(job, "COMPLETED")


@pytest.mark.parametrize(
    ("options", "machine_type", "words"),
    [
        ({"stock": {"n2-standard-2": 0}}, "n2-standard-2", "does not have enough resources"),
        ({"instance_quota": 1}, "n2-standard-2", "Quota 'INSTANCES' exceeded"),
        ({}, "n2-standrad-2", "'n2-standrad-2' does not exist"),
    ],
)
def test_a_refusal_is_not_retried_and_reaches_sinfo(cluster, cloud, options, machine_type, words):
    cloud.configure(bulk_refuses_up_front=True, **options)
    cluster.write_class("std", f"--machine-type: {machine_type}\n")
    cluster.start()
    cluster.submit(ONE)
    cluster.wait_for(ONE, "down~")
    assert words in cluster.reason(ONE)
    assert len(cloud.orders()) == 1


def test_a_bad_setting_reaches_sinfo(cluster, cloud):
    cloud.set(node_provisioning="cheap")
    cluster.start()
    cluster.submit(ONE)
    cluster.wait_for(ONE, "down~")
    assert "`node-provisioning`" in cluster.reason(ONE)


def test_after_a_partial_success_only_the_missing_nodes_are_given_back(cluster, cloud):
    cloud.configure(stock={"n2-standard-2": 2}, page_size=1)
    cluster.start()
    cluster.update(ALL, "POWER_UP")
    cluster.wait_for(THREE, "down~")
    cluster.wait_for(f"{ONE},{TWO}", "idle")
    assert "ZONE_RESOURCE_POOL_EXHAUSTED" in cluster.reason(THREE)


def test_a_failure_leaves_an_administrators_drain_alone(cluster, cloud):
    cloud.configure(stock={"n2-standard-2": 0})
    held = cloud.fault("bulkInsert", "hold")
    cluster.start()
    cluster.update(f"{ONE},{TWO}", "POWER_UP")
    cloud.wait_for_hit(held)
    cluster.update(ONE, "DRAIN", "Reason=mine")
    cloud.call("DELETE", f"faults/{held}")
    cluster.wait_for(TWO, "down~")
    assert cluster.reason(ONE) == "mine"


def test_lost_replies_and_a_second_run_make_no_second_vm(cluster, cloud):
    cloud.configure(create_ms=300, operation_wait_ms=0)
    for effect in "drop_reply", "truncate", "garbage", {"status": {"status": 503, "body": ""}}:
        cloud.fault("bulkInsert", effect, times=1)
    assert cluster.power("resume", ONE) == {"created": [ONE]}
    assert len({entry["path"] for entry in cloud.requests("POST", "bulkInsert")}) == 1
    assert cluster.power("resume", ONE) == {"already-there": [ONE]}
    assert [event["event"] for event in cloud.call("GET", "events")] == ["created"]


def test_rate_limits_are_waited_out(cluster, cloud):
    cloud.configure(compute_writes=1, quota_window_ms=1000)
    assert (
        len(cluster.power("resume", "qw-node-std-1,qw-node-big-1,qw-node-rare-1")["created"]) == 3
    )
    assert 403 in [entry["status"] for entry in cloud.requests("POST", "bulkInsert")]


@both_ways_of_refusing
def test_a_name_that_is_being_deleted_is_waited_for_and_holds_up_no_other(cluster, cloud, up_front):
    cloud.configure(bulk_refuses_up_front=up_front, delete_ms=None)
    old = cloud.add_vm(ONE)
    cloud.call("PUT", f"vms/{ONE}/status", "STOPPING")
    resume = cluster.spawn("mill-agent", "power", "resume", ALL)
    until("the other VMs", lambda: cloud.nodes() == [ONE, TWO, THREE])
    until("the old VM to be seen", lambda: cloud.requests("DELETE", old))
    assert resume.poll() is None
    cloud.call("DELETE", f"vms/{ONE}")
    assert resume.wait(60) == 0
    assert cloud.id_of(ONE) != old


def test_a_name_that_never_comes_free_is_given_up_before_resume_timeout(cluster, cloud):
    cloud.configure(delete_ms=None)
    cloud.add_vm(ONE)
    cluster.start("ResumeTimeout=20")
    cluster.update(ONE, "POWER_UP")
    cluster.wait_for(ONE, "down~")
    assert cluster.reason(ONE).startswith("mill: its last VM is still being deleted")


@both_ways_of_refusing
def test_a_stopped_vm_is_replaced_and_a_strangers_is_not(cluster, cloud, up_front):
    cloud.configure(bulk_refuses_up_front=up_front)
    stopped, strangers = cloud.add_vm(ONE), cloud.add_vm(TWO, labels={"cluster": "other"})
    for name in ONE, TWO:
        cloud.call("PUT", f"vms/{name}/status", "TERMINATED")
    outcome = cluster.power("resume", ALL, code=1)
    assert sorted(outcome.pop("created")) == [ONE, THREE]
    assert list(outcome.values()) == [[TWO]]
    assert cloud.id_of(ONE) != stopped
    assert cloud.id_of(TWO) == strangers


def test_slurm_gets_a_new_vm_even_if_the_last_one_still_runs(any_slurm):
    old = any_slurm.cloud.add_vm(ONE, age_s=1)
    any_slurm.start()
    any_slurm.wait_for_job(any_slurm.submit(ONE), "COMPLETED")
    assert any_slurm.cloud.id_of(ONE) != old
