"""How quickly `watch` acts, with real Slurm 24.11, and what it holds. Run by tests/bench/run."""

import re
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import watched
from harness.process import until
from power_cluster import Cluster, isolated_cluster
from watched import NODE

ROUNDS = 5
POLLS = 10_000
# As in the starter config.
TIMEOUTS = "KillWait=10", "SlurmdTimeout=120"


def in_cluster(measure: Callable[[Cluster], float]) -> float:
    with isolated_cluster("24.11") as cluster:
        return measure(cluster)


def seconds_until(act: Callable[[], object], is_done: Callable[[], bool], every: float) -> float:
    started = time.monotonic()
    act()
    while not is_done():
        if time.monotonic() > started + 600:
            raise TimeoutError
        time.sleep(every)
    return time.monotonic() - started


def requeue(cluster: Cluster, with_agent: bool) -> float:
    watched.become(cluster, NODE, "compute")
    watched.start_node(cluster, *TIMEOUTS)
    job = watched.start_job(cluster)

    def is_pending() -> bool:
        return cluster.job(job) == "PENDING"

    if not with_agent:
        # At its quickest: the VM vanishes at the notice, not 30 s later.
        return seconds_until(lambda: cluster.stop(NODE), is_pending, 1)
    watched.start_watch(cluster)
    return seconds_until(
        lambda: watched.set_metadata(cluster, "preempted", "TRUE"), is_pending, 0.02
    )


def install(cluster: Cluster) -> float:
    watched.become(cluster, "qw-control", "control")
    cluster.cloud.set(follow_config="true")
    watched.start_node(cluster)
    watched.take_over_config(cluster)
    watched.start_watch(cluster)
    until("the first announcement", lambda: cluster.cloud.requests("PUT", "mill/status"))
    bundle = watched.pack(cluster, "r2")
    return seconds_until(
        lambda: cluster.cloud.call("PUT", "project/attributes/qw_slurm_config", bundle),
        lambda: (cluster.root / "etc/slurm/.commit_id").read_text() == "r2\n",
        0.005,
    )


def memory(cluster: Cluster) -> float:
    watched.become(cluster, NODE, "compute", preemptible=True)
    watched.start_node(cluster)
    watched.take_over_config(cluster)
    watched.start_watch(cluster)
    status = Path(f"/proc/{cluster.pid('watch')}/status")
    polls, turn, resident = 0, 0, 0.0
    for mark in POLLS // 10, POLLS // 2, POLLS:
        while polls < mark:
            cluster.cloud.call("DELETE", "requests")
            for _ in range(200):
                turn += 1
                cluster.cloud.call("PUT", f"vms/{NODE}/attributes/turn", str(turn))
                time.sleep(0.01)
            polls += len(cluster.cloud.requests("GET", "wait_for_change"))
        resident = int(re.findall(r"VmRSS:\s*(\d+)", status.read_text())[0]) / 1024
        print(f"resident after {polls} polls: {resident:.2f} MiB", flush=True)
    return resident


def main() -> None:
    def median(measure: Callable[[Cluster], float]) -> str:
        times = [in_cluster(measure) for _ in range(ROUNDS)]
        return f"{statistics.median(times):.2f} s (median of {ROUNDS}; worst {max(times):.2f} s)"

    print("notice to job pending:", median(lambda cluster: requeue(cluster, True)), flush=True)
    print("bundle published to installed:", median(install), flush=True)
    in_cluster(memory)
    alone = in_cluster(lambda cluster: requeue(cluster, False))
    print(f"notice to job pending, without the agent: {alone:.0f} s")


if __name__ == "__main__":
    main()
