"""What 5,000 VMs ask of Google, under the realistic profile. Run by tests/bench/run.

The controller has real Slurm. Each VM is a real `boot --root`, and then a real `watch --root`.
Those can't ask Slurm for news of a config, so all take the fallback, which costs API reads.
Exits 1 if a target is missed.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import watched
from harness import paths
from harness.process import end, until
from power_cloud import ADDRESS, OURS, PORT
from power_cluster import AGENT, SLURM_USER, Cluster, isolated_cluster

NODES = int(os.environ.get("MILL_BENCH_NODES", 5000))
CROWD, SPARE = f"qw-node-std-[4-{NODES + 3}]", "qw-node-std-1"
# Two whole windows of a quota.
AFTER_PUBLISH_S = 120
# One emulator stands in for every host's metadata server. All boots still fall in one minute.
STARTS_A_SECOND = 100
MAX_SHARE_OF_QUOTA = 0.5
missed: list[str] = []


def report(what: str, is_met: bool) -> None:
    print(what + ("" if is_met else ": MISSED"), flush=True)
    if not is_met:
        missed.append(what)


def power(cluster: Cluster, when: str, *words: str) -> None:
    started = time.monotonic()
    user = 0 if words[0] == "recover" else SLURM_USER
    process = cluster.spawn(AGENT, "power", *words, user=user)
    _, said = process.communicate()
    took = time.monotonic() - started
    report(
        f"{' '.join(words)}, {when}: exit {process.returncode}, {took:.0f} s",
        not process.returncode,
    )
    if process.returncode:
        print(said[-2000:])


def all_three(cluster: Cluster, when: str) -> None:
    for words in ("resume", SPARE), ("recover",), ("suspend", SPARE):
        power(cluster, when, *words)


def calls_to_suspend_one(cluster: Cluster) -> None:
    counts: dict[int, int] = {}
    for size in 10, 1000, NODES:
        names = [f"qw-node-std-{n}" for n in range(1, size + 1)]
        cluster.cloud.call("POST", "vms", {"names": names, "vm": {"labels": OURS}})
        cluster.cloud.call("DELETE", "stats")
        cluster.power("suspend", SPARE)
        calls = cluster.cloud.call("GET", "stats")["calls"]
        counts[size] = sum(n for method, n in calls.items() if method.startswith("compute."))
    report(f"Compute calls to suspend one node, by VMs: {counts}", counts[NODES] <= counts[10])


class Crowd:
    """The VMs that the controller has made."""

    def __init__(self, cluster: Cluster, scratch: Path) -> None:
        events = cluster.cloud.call("GET", "events?after=0")
        self._addresses = {event["name"]: event["loopback"] for event in events}
        self._scratch = scratch

    def spawn(self, command: str) -> list[subprocess.Popen[bytes]]:
        began = time.monotonic()

        def one(turn: int, name: str, address: str) -> subprocess.Popen[bytes]:
            time.sleep(max(0, began + turn / STARTS_A_SECOND - time.monotonic()))
            environment = {
                "GCE_METADATA_HOST": f"{address}:{PORT}",
                "MILL_API_ENDPOINT": f"http://{ADDRESS}",
            }
            with (self._scratch / f"{name}.log").open("ab") as log:
                words = [str(paths.AGENT), command, "--root", str(self._scratch / name)]
                return subprocess.Popen(words, env=environment, stdout=log, stderr=log)

        return [one(turn, *vm) for turn, vm in enumerate(self._addresses.items())]


def meanwhile(load: Callable[[], Any], work: Callable[[], None]) -> None:
    with ThreadPoolExecutor() as pool:
        loading = pool.submit(load)
        work()
        loading.result()


def boot_and_publish(cluster: Cluster) -> None:
    cloud = cluster.cloud
    watched.become(cluster, "qw-control", "control")
    cloud.add_secret("qw-munge", b"k" * 128)
    cloud.set(follow_config="true", munge_secret="qw-munge", node_software_disk="off")
    cloud.set_project_attribute("enable-guest-attributes", "TRUE")
    nodes = f"NodeName={CROWD} RealMemory=400"
    timeouts = "ResumeTimeout=900", "ResumeRate=0", "SlurmdTimeout=0"
    cluster.start(*watched.BY_HAND, nodes, *timeouts, boot_vms=False)
    watched.take_over_config(cluster)
    watched.start_watch(cluster)
    cloud.use_realistic_profile()
    cluster.update(CROWD, "POWER_UP")
    cloud.call("DELETE", "stats")
    power(cluster, "at rest", "resume", CROWD)

    with tempfile.TemporaryDirectory(dir="/dev/shm") as scratch:
        crowd = Crowd(cluster, Path(scratch))

        def boot() -> None:
            started = time.monotonic()
            ready = [process.wait() for process in crowd.spawn("boot")].count(0)
            report(f"{ready} VMs ready in {time.monotonic() - started:.0f} s", ready == NODES)

        meanwhile(boot, lambda: all_three(cluster, "during the boots"))
        watchers = crowd.spawn("watch")
        watched.publish(cluster, "r2")
        installed = cluster.root / "etc/slurm/.commit_id"
        until("the controller to install it", lambda: installed.read_text() == "r2\n")
        meanwhile(
            lambda: time.sleep(AFTER_PUBLISH_S), lambda: all_three(cluster, "after a publish")
        )
        alive = sum(watcher.poll() is None for watcher in watchers)
        report(f"{alive} watchers still run", alive == NODES)
        for watcher in watchers:
            end(watcher)

    for name, quota in sorted(cloud.call("GET", "stats")["quotas"].items()):
        is_met = quota["peak"] < quota["limit"] * MAX_SHARE_OF_QUOTA
        report(f"{name}: {quota['peak']} of {quota['limit']} in the busiest minute", is_met)

    meanwhile(
        lambda: power(cluster, "at rest", "suspend", CROWD),
        lambda: all_three(cluster, "during that of all the others"),
    )
    report(f"{len(cloud.nodes())} VMs are left", not cloud.nodes())


def main() -> int:
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    for trial in calls_to_suspend_one, boot_and_publish:
        with isolated_cluster("24.11") as cluster:
            trial(cluster)
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main())
