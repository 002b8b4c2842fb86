#!/usr/bin/env python3
"""What a whole compute boot costs, beside one curl of the same metadata document.

usage: tests/bench/boot_cost.py AGENT EMULATOR [ROUNDS]
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path
from typing import NamedTuple

STARTER_CONFIG = Path(__file__).resolve().parents[2] / "examples/starter-config"
NODE = "hpc-node-bench-1"
HTTP = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Cost(NamedTuple):
    cpu_ms: float
    wall_ms: float


def measure(command: list[str], environment: dict[str, str]) -> Cost:
    quiet = [(os.POSIX_SPAWN_OPEN, 1, "/dev/null", os.O_WRONLY, 0)]
    with tempfile.TemporaryFile(dir="/dev/shm") as log:
        actions = [*quiet, (os.POSIX_SPAWN_DUP2, log.fileno(), 2)]
        started = time.perf_counter()
        pid = os.posix_spawnp(command[0], command, environment, file_actions=actions)
        _, status, usage = os.wait4(pid, 0)
        wall = time.perf_counter() - started
        if status:
            log.seek(0)
            sys.exit(f"{command[0]} failed: {log.read().decode()}")
    return Cost((usage.ru_utime + usage.ru_stime) * 1e3, wall * 1e3)


def peak_mib(command: list[str], environment: dict[str, str]) -> float:
    """Through time(1): a child of this script would count Python's own memory."""
    timed = ["/usr/bin/time", "--format=%M", *command]
    done = subprocess.run(timed, env=environment, capture_output=True, text=True, check=True)
    return int(done.stderr.splitlines()[-1]) / 1024


def control(address: str, method: str, path: str, body: str = "") -> bytes:
    url = f"http://{address}/_emulator/{path}"
    with HTTP.open(urllib.request.Request(url, body.encode(), method=method)) as reply:
        return bytes(reply.read())


def prepare_cloud(address: str, agent: str, scratch: Path) -> None:
    """The starter config, with one more node that any machine can be."""
    config = scratch / "config"
    subprocess.run(["cp", "-r", STARTER_CONFIG, config], check=True)
    with (config / "nodes.conf").open("a") as nodes:
        nodes.write(f"NodeName={NODE} Sockets=1 CoresPerSocket=1 ThreadsPerCore=1 RealMemory=400\n")
    bundle = subprocess.check_output([agent, "config", "pack", "--no-lint", config], text=True)
    attributes = {"cluster": "hpc", "enable-guest-attributes": "TRUE", "mill-munge-secret": "key"}
    control(address, "PUT", f"vms/{NODE}", json.dumps({"attributes": attributes}))
    control(address, "PUT", "project/attributes/hpc_slurm_config", bundle)
    control(address, "POST", "secrets/key", "k" * 128)
    # One VM boots hundreds of times here, which Google's quotas would not allow.
    control(address, "PATCH", "options", json.dumps({"guest_window_ms": 0, "quota_window_ms": 0}))


def compare(address: str, agent: str, scratch: Path, rounds: int) -> None:
    environment = {"GCE_METADATA_HOST": address, "MILL_API_ENDPOINT": f"http://{address}"}
    url = f"http://{address}/computeMetadata/v1/?recursive=true"
    curl = ["/usr/bin/curl", "-q", "--silent", "--fail", "-H", "Metadata-Flavor: Google", url]
    boots, curls = [], []
    for index in range(rounds):
        control(address, "PUT", "configs/runtimeconfig-hpc")
        boots.append(measure([agent, "boot", "--root", f"{scratch}/{index}"], environment))
        report = json.loads((scratch / f"{index}/run/mill-agent/status.json").read_text())
        assert report["signals"] == {"guest_attribute": "sent", "waiter": "sent"}, report
        curls.append(measure(curl, {}))
        control(address, "DELETE", "configs/runtimeconfig-hpc")

    peaks = peak_mib([agent, "boot", "--root", f"{scratch}/peak"], environment), peak_mib(curl, {})
    cpu = [statistics.median(cost.cpu_ms for cost in costs) for costs in (boots, curls)]
    print(f"medians of {rounds} interleaved rounds, in {scratch.parent}")
    for name, costs, cpu_ms, peak in zip(("boot", "curl"), (boots, curls), cpu, peaks, strict=True):
        wall_ms = statistics.median(cost.wall_ms for cost in costs)
        print(f"{name}: {cpu_ms:.2f} ms CPU, {wall_ms:.1f} ms wall, {peak:.1f} MiB peak")
    print(f"boot / curl, CPU time: {cpu[0] / cpu[1]:.2f}")


def main() -> None:
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    agent, rounds = os.path.abspath(sys.argv[1]), int(sys.argv[3]) if sys.argv[3:] else 200
    listen = [sys.argv[2], "--listen", "127.0.0.1:0"]
    with (
        subprocess.Popen(listen, stdout=subprocess.PIPE, text=True) as emulator,
        tempfile.TemporaryDirectory() as scratch,
    ):
        try:
            assert emulator.stdout
            address = emulator.stdout.readline().split()[-1]
            prepare_cloud(address, agent, Path(scratch))
            compare(address, agent, Path(scratch), rounds)
        finally:
            emulator.kill()


if __name__ == "__main__":
    main()
