"""`watch` on a compute node: preemption, maintenance and end of life."""

import json
import time

import pytest
from harness.process import until
from power_cluster import AGENT
from watched import (
    BY_HAND,
    NODE,
    become,
    finding,
    set_metadata,
    start_job,
    start_node,
    start_slurmd,
    start_watch,
    status,
)

RESERVATION = f"mill-eol-{NODE}"


def with_time_limits(cluster):
    conf = cluster.root / "etc/slurm/slurm.conf"
    conf.write_text(conf.read_text().replace("Default=YES", "Default=YES MaxTime=20:00:00"))


def test_a_preempted_job_is_requeued_and_the_node_sleeps(any_slurm):
    cluster = any_slurm
    become(cluster, NODE, "compute")
    cluster.cloud.set(deadline=str(int(time.time()) + 86400), lifetime_guard="reserve")
    # If the requeue waited for the job to be killed, this would outlast the test.
    start_node(cluster, "KillWait=600")
    job = start_job(cluster)
    start_watch(cluster)
    until("the reservation", cluster.reservations)
    cluster.stop("watch")
    start_watch(cluster)

    set_metadata(cluster, "preempted", "TRUE")
    cluster.wait_for_job(job, "PENDING")
    cluster.run("scancel", job)
    cluster.stop(NODE)
    cluster.wait_for(NODE, "idle~")
    until("the reservation to go", lambda: not cluster.reservations())


def test_a_notice_waits_for_a_controller_that_is_restarting(cluster):
    become(cluster, NODE, "compute")
    start_node(cluster)
    job = start_job(cluster)
    start_watch(cluster)
    cluster.run("scontrol", "shutdown", "slurmctld")
    until("slurmctld to end", lambda: cluster.has_ended("slurmctld"))
    set_metadata(cluster, "preempted", "TRUE")
    until("the notice", lambda: "has preempted" in cluster.logs())
    cluster.start_daemon("slurmctld", "/usr/sbin/slurmctld", "-D")
    until("the requeue", lambda: "has taken" in cluster.logs())
    assert "Restarts=1" in cluster.run("scontrol", "show", "job", job)


def test_a_node_that_is_still_booting_is_handed_back(any_slurm):
    cluster = any_slurm
    become(cluster, NODE, "compute")
    cluster.start(*BY_HAND, idle_on_suspend=False, boot_vms=False)
    job = cluster.submit(NODE)
    cluster.wait_for(NODE, "alloc#", "mix#")
    set_metadata(cluster, "preempted", "TRUE")
    cluster.run(AGENT, "shutdown")
    cluster.wait_for_job(job, "PENDING")
    cluster.run("scancel", job)
    cluster.wait_for(NODE, "idle~")


def test_a_reboot_leaves_the_job_alone_and_removes_the_reservation(cluster):
    become(cluster, NODE, "compute", preemptible=True)
    cluster.cloud.set(lifetime_guard="reserve")
    start_node(cluster)
    job = start_job(cluster)
    start_watch(cluster)
    until("the reservation", cluster.reservations)
    cluster.stop("watch")
    cluster.run(AGENT, "shutdown")
    assert (cluster.job(job), cluster.reservations()) == ("RUNNING", [])


def test_a_preemption_keeps_an_administrators_drain(any_slurm):
    cluster = any_slurm
    become(cluster, NODE, "compute")
    start_node(cluster)
    job = start_job(cluster)
    cluster.update(NODE, "DRAIN", "Reason=bad fan")
    set_metadata(cluster, "preempted", "TRUE")
    cluster.run(AGENT, "shutdown")
    cluster.wait_for_job(job, "PENDING")
    assert "DRAIN" in cluster.run("scontrol", "show", "node", NODE)
    assert cluster.reason(NODE) == "bad fan"


def test_a_preemption_keeps_an_administrators_down(any_slurm):
    cluster = any_slurm
    become(cluster, NODE, "compute")
    start_node(cluster)
    cluster.update(NODE, "DOWN", "Reason=bad fan")
    set_metadata(cluster, "preempted", "TRUE")
    cluster.run(AGENT, "shutdown")
    assert (cluster.state(NODE), cluster.reason(NODE)) == ("down", "bad fan")


@pytest.mark.parametrize("flag", ["", "--max-run-duration: 10h\n"])
def test_a_new_node_knows_its_end_without_the_compute_api(cluster, cloud, flag):
    cluster.write_class("std", f"--machine-type: n2-standard-2\n{flag}")
    cluster.power("resume", NODE)
    attributes = cloud.call("GET", f"vms/{NODE}")["vm"]["attributes"]
    told = json.loads(attributes["mill_lifetime"])
    assert (told["earliest_end"] is not None, told["batch"]) == (bool(flag), 1)

    become(cluster, NODE, "compute", attributes=attributes)
    cloud.fault("/compute/", "stall")
    # One of a large batch takes minutes to ask.
    many = json.dumps(told | {"batch": 4_000_000_000})
    cloud.call("PUT", f"vms/{NODE}/attributes/mill_lifetime", many)
    start_node(cluster)
    start_watch(cluster)
    set_metadata(cluster, "maintenance-event", "TERMINATE_ON_HOST_MAINTENANCE")
    until("watch to act", lambda: finding(cluster, "node-held"))
    assert status(cluster)["deadline"] == told["earliest_end"]
    assert flag or not cloud.requests("GET", f"/instances/{NODE}")


def test_a_long_job_stays_off_a_vm_with_eleven_hours_left(any_slurm):
    cluster = any_slurm
    become(cluster, NODE, "compute", preemptible=True)
    cluster.cloud.call("POST", f"vms/{NODE}/start?ago_s={13 * 3600}")
    start_node(cluster)
    with_time_limits(cluster)
    start_watch(cluster)
    assert until("the reservation", cluster.reservations) == [RESERVATION]

    def submit(hours):
        flags = ["--parsable", "-o/dev/null", f"-w{NODE}", f"--time={hours}:00:00"]
        return cluster.run("sbatch", *flags, "--wrap=true")

    long, short = submit(12), submit(1)
    cluster.wait_for_job(short, "COMPLETED")
    assert cluster.job(long) == "PENDING"
    cluster.cloud.set(lifetime_guard="off")
    cluster.wait_for_job(long, "COMPLETED")


def test_without_time_limits_the_node_drains_and_then_sleeps(any_slurm):
    cluster = any_slurm
    become(cluster, NODE, "compute")
    cluster.cloud.set(deadline=str(int(time.time()) + 1800))
    start_node(cluster, "KillWait=1")
    job = start_job(cluster)
    start_watch(cluster)
    until("the drain", lambda: cluster.reason(NODE).startswith("mill: end of life"))
    assert (cluster.job(job), cluster.reservations()) == ("RUNNING", [])
    cluster.run("scancel", job)
    cluster.wait_for(NODE, "idle%", "drain%", "idle~")
    cluster.stop(NODE)
    cluster.wait_for(NODE, "idle~")


def test_maintenance_stops_new_jobs_until_it_is_called_off(any_slurm):
    cluster = any_slurm
    become(cluster, NODE, "compute")
    start_node(cluster)
    job = start_job(cluster)
    start_watch(cluster)
    set_metadata(cluster, "maintenance-event", "TERMINATE_ON_HOST_MAINTENANCE")
    until("the drain", lambda: cluster.reason(NODE).startswith("mill: maintenance"))
    set_metadata(cluster, "maintenance-event", "NONE")
    # Slurm can't take back the request to power down when idle, which `!` stands for.
    cluster.wait_for(NODE, "alloc!")
    until("watch to finish", lambda: not finding(cluster, "node-held"))

    cluster.update(NODE, "DRAIN", "Reason=bad fan")
    set_metadata(cluster, "maintenance-event", "TERMINATE_ON_HOST_MAINTENANCE")
    until("watch to act", lambda: finding(cluster, "node-held"))
    set_metadata(cluster, "maintenance-event", "NONE")
    until("watch to act", lambda: not finding(cluster, "node-held"))
    assert (cluster.reason(NODE), cluster.job(job)) == ("bad fan", "RUNNING")


def test_without_power_saving_a_preempted_node_is_set_down(cluster):
    become(cluster, NODE, "compute")
    conf = cluster.root / "etc/slurm/slurm.conf"
    kept = [line for line in conf.read_text().splitlines() if "Suspend" not in line]
    conf.write_text("\n".join(kept).replace("State=CLOUD", "") + "\n")
    cluster.start_daemon("slurmctld", "/usr/sbin/slurmctld", "-D", "-i")
    until("slurmctld", lambda: "Running as primary" in cluster.logs())
    start_slurmd(cluster)
    job = start_job(cluster)
    set_metadata(cluster, "preempted", "TRUE")
    cluster.run(AGENT, "shutdown")
    cluster.wait_for_job(job, "PENDING")
    assert cluster.reason(NODE) == "mill: preempted"
