#!/usr/bin/env python3
"""Measures `mill-agent power resume` against the number of nodes, with the emulator alone.

usage: tests/bench/power_scaling.py PATH_TO_MILL_AGENT PATH_TO_GCE_EMULATOR
Exits 1 if a target is missed.
"""

import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path
from typing import Any, NamedTuple

SIZES = (1, 1000, 2500, 5000, 10_000)
ROUNDS = 7
MAX_CALLS_FOR_1000 = 5
# Ten times the nodes may cost this much more than ten times as much.
MAX_GROWTH_PER_NODE = 1.3
HTTP = urllib.request.build_opener(urllib.request.ProxyHandler({}))
# A child's peak memory counts its parent's, so a small parent starts the agent and asks for it.
MEASURE = ["/usr/bin/time", "--format=%M"]


class Sample(NamedTuple):
    calls: float
    polls: float
    wall_ms: float
    cpu_ms: float
    peak_mib: float


def admin(address: str, method: str, path: str, body: object = None) -> Any:
    url = f"http://{address}/_emulator/{path}"
    with HTTP.open(urllib.request.Request(url, json.dumps(body).encode(), method=method)) as reply:
        return json.load(reply)


def children_cpu_ms() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (usage.ru_utime + usage.ru_stime) * 1000


def resume(agent: str, address: str, slurm_conf: Path, nodes: int) -> Sample:
    attributes = {"cluster": "qw", "cns_disk": "qw-cns"}
    admin(address, "PUT", "vms/qw-control", {"ip": "127.0.0.1", "attributes": attributes})
    admin(address, "PUT", "disks/qw-cns", {"type": "hyperdisk-ml", "size_gb": 20})
    admin(address, "PUT", "configs/runtimeconfig-qw")
    environment = {
        "GCE_METADATA_HOST": address,
        "MILL_API_ENDPOINT": f"http://{address}",
        "SLURM_CONF": str(slurm_conf),
    }
    command = [*MEASURE, agent, "power", "resume", f"qw-node-std-[1-{nodes}]"]
    cpu, start = children_cpu_ms(), time.perf_counter()
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    wall_ms, cpu_ms = (time.perf_counter() - start) * 1000, children_cpu_ms() - cpu
    if done.returncode or len(admin(address, "GET", "vms")) != nodes + 1:
        sys.exit(f"resuming {nodes} nodes failed:\n{done.stderr}")
    # The token is counted as a call, and the metadata document too.
    paths = [request["path"] for request in admin(address, "GET", "requests")]
    polls = sum(path.endswith("/wait") for path in paths)
    return Sample(len(paths) - polls, polls, wall_ms, cpu_ms, int(done.stderr.split()[-1]) / 1024)


def sample(agent: str, emulator: str, slurm_conf: Path, nodes: int) -> Sample:
    command = [emulator, "--listen", "127.0.0.1:0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as cloud:
        try:
            assert cloud.stdout
            return resume(agent, cloud.stdout.readline().split()[-1], slurm_conf, nodes)
        finally:
            cloud.kill()


def main() -> int:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    agent, emulator = sys.argv[1:]
    if not Path(MEASURE[0]).exists():
        sys.exit("this needs GNU time: apt-get install time")
    with tempfile.TemporaryDirectory() as scratch:
        slurm_conf = Path(scratch, "slurm.conf")
        slurm_conf.write_text("ClusterName=qw\nSlurmctldHost=localhost\nResumeTimeout=600\n")
        Path(scratch, "nodeclass").mkdir()
        Path(scratch, "nodeclass/std.gclass").write_text("--machine-type: c3-standard-4\n")
        # The sizes take turns, so that a slow spell hits all alike.
        rounds = [[sample(agent, emulator, slurm_conf, n) for n in SIZES] for _ in range(ROUNDS)]
    medians = {
        nodes: Sample(*map(statistics.median, zip(*samples, strict=True)))
        for nodes, samples in zip(SIZES, zip(*rounds, strict=True), strict=True)
    }

    print(f"{'nodes':>6} {'calls':>6} {'polls':>6} {'wall ms':>8} {'CPU ms':>7} {'peak MiB':>9}")
    for nodes, (calls, polls, wall_ms, cpu_ms, mib) in medians.items():
        print(f"{nodes:6} {calls:6.0f} {polls:6.0f} {wall_ms:8.1f} {cpu_ms:7.1f} {mib:9.1f}")
    small, large = medians[1000], medians[10_000]
    limit = 10 * MAX_GROWTH_PER_NODE
    results = [
        ("calls for 1,000 nodes, apart from polling", small.calls, MAX_CALLS_FOR_1000),
        ("wall time, 10,000 nodes over 1,000", large.wall_ms / small.wall_ms, limit),
        ("CPU time, 10,000 nodes over 1,000", large.cpu_ms / small.cpu_ms, limit),
        ("memory, 10,000 nodes over 1,000", large.peak_mib / small.peak_mib, limit),
    ]
    for what, figure, most in results:
        print(f"{what}: {figure:.1f} (at most {most:.0f}){'' if figure <= most else ': MISSED'}")
    return int(any(figure > most for _, figure, most in results))


if __name__ == "__main__":
    sys.exit(main())
