"""`smoke-test` against real Slurm."""

import re
import signal
import subprocess

from harness.process import until
from power_cluster import SLURM_USER

ONE, RARE = "qw-node-std-1", "qw-node-rare-1"


def verdicts(cluster, *flags, code=1):
    rows = cluster.agent("smoke-test", *flags, code=code)["classes"]
    return {row["class"]: row for row in rows}


def wait_until_all_off(cluster):
    until("the VMs to go", lambda: not cluster.cloud.nodes())
    until("the queue to empty", lambda: not cluster.run("squeue", "--noheader"))


def test_it_names_each_class_correctly_and_powers_down(any_slurm):
    any_slurm.cloud.configure(stock={"c3-standard-4": 0})
    any_slurm.start()
    done = any_slurm.attempt("mill-agent", "smoke-test")
    print(done.stderr, done.stdout)
    head, big, rare, std = (re.split(" {2,}", line) for line in done.stdout.splitlines())
    assert (done.returncode, head) == (1, ["CLASS", "READY IN", "VERDICT", "FIX"])
    assert big[:3] == ["big", "-", "too little memory"]
    assert "RealMemory=2000" in big[3]
    assert rare[:3] == ["rare", "-", "out of stock"]
    assert re.fullmatch(r"std [\d.]+ m?s ok", " ".join(std))
    assert f"std ({ONE}, " in done.stderr
    wait_until_all_off(any_slurm)
    any_slurm.wait_for(f"{ONE},qw-node-big-1", "idle~")


def test_a_gpu_class_runs_nvidia_smi(cluster):
    cluster.start()
    cluster.write("usr/bin/nvidia-smi", "#!/bin/sh\necho no driver; exit 9\n").chmod(0o755)
    rows = verdicts(cluster, "--class=rare", "--class=std")
    assert (rows["rare"]["verdict"], rows["rare"]["reason"]) == ("gpu-failed", "no driver")
    assert rows["std"]["verdict"] == "ok"
    cluster.write("usr/bin/nvidia-smi", "#!/bin/sh\n")
    assert verdicts(cluster, "--class=rare", code=0)["rare"]["verdict"] == "ok"


def test_a_mill_that_is_not_mounted_fails_unless_the_share_is_off(cluster, cloud):
    cluster.start()
    subprocess.run(["umount", cluster.root / "mill"], check=True)
    assert verdicts(cluster, "--class=std")["std"]["verdict"] == "share-failed"
    cloud.set(share="off")
    verdicts(cluster, "--class=std", code=0)


def test_ctrl_c_powers_down_what_it_started(any_slurm):
    any_slurm.start(boot_vms=False)
    smoke = any_slurm.spawn("mill-agent", "smoke-test")
    until("three VMs", lambda: len(any_slurm.cloud.nodes()) == 3)
    smoke.send_signal(signal.SIGINT)
    assert smoke.communicate(timeout=60)[0].count("interrupted") == 3
    wait_until_all_off(any_slurm)
    any_slurm.wait_for(f"{ONE},{RARE}", "idle~")


def test_a_node_that_never_comes_times_out_and_goes(cluster):
    cluster.start(boot_vms=False)
    assert verdicts(cluster, "--class=std", "--timeout=4s")["std"]["verdict"] == "timed-out"
    wait_until_all_off(cluster)


def test_nodes_that_it_did_not_start_stay_as_they_are(cluster, cloud):
    cluster.start()
    cluster.update("qw-node-std-[2-3],qw-node-big-1", "DRAIN", "Reason=mine")
    cluster.update(ONE, "POWER_UP")
    cluster.wait_for(ONE, "idle")
    rows = verdicts(cluster, "--class=std", "--class=big")
    assert (rows["std"]["verdict"], rows["big"]["verdict"]) == ("ok", "unavailable")
    cluster.wait_for(ONE, "idle")
    assert (cloud.nodes(), cluster.reason("qw-node-big-1")) == ([ONE], "mine")


def test_it_starts_nothing_that_it_could_not_stop(cluster, cloud):
    cluster.start()
    assert "sudo" in cluster.agent("smoke-test", code=2, user=SLURM_USER + 1)["error"]["message"]
    unknown = cluster.agent("smoke-test", "--class=sdt", code=2)["error"]["message"]
    assert "big, rare, std" in unknown
    assert cloud.orders() == []
