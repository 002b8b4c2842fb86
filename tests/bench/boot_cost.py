#!/usr/bin/env python3
"""What a whole compute boot costs, beside one curl, a shell script, and boots with larger bundles.

usage: tests/bench/boot_cost.py AGENT EMULATOR [ROUNDS]
"""

import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path
from typing import NamedTuple

STARTER_CONFIG = Path(__file__).resolve().parents[2] / "examples/starter-config"
PLAIN_BOOT = str(Path(__file__).resolve().with_name("plain-boot"))
NODE = "hpc-node-bench-1"
CONFIG = "configs/runtimeconfig-hpc"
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


def pack(agent: str, config: Path, copies: int) -> str:
    """The starter config with a node that any machine can be, and `copies` times its bulk."""
    shutil.copytree(STARTER_CONFIG, config)
    with (config / "nodes.conf").open("a") as nodes:
        nodes.write(f"NodeName={NODE} Sockets=1 CoresPerSocket=1 ThreadsPerCore=1 RealMemory=400\n")
    sizes = [file.stat().st_size for file in config.rglob("*") if file.is_file()]
    for index, size in enumerate(sizes * (copies - 1)):
        (config / f"more{index}").write_text(random.Random(index).randbytes(size // 2).hex())
    options = ["--no-lint", "--revision=r1"]
    return subprocess.check_output([agent, "config", "pack", *options, config], text=True)


def files_in(root: Path) -> dict[Path, bytes]:
    """Contents count only in /etc."""
    files = (file for file in root.rglob("*") if file.is_file() and file.suffix != ".lock")
    below = (file.relative_to(root) for file in files)
    return {path: (root / path).read_bytes() if path.parts[0] == "etc" else b"" for path in below}


def compare(address: str, agent: str, scratch: Path, rounds: int) -> None:
    environment = {"GCE_METADATA_HOST": address, "MILL_API_ENDPOINT": f"http://{address}"}
    url = f"http://{address}/computeMetadata/v1/?recursive=true"
    curl = ["/usr/bin/curl", "-q", "--silent", "--fail", "-H", "Metadata-Flavor: Google", url]
    usual, tenfold, hundredfold = (pack(agent, scratch / f"x{n}", n) for n in (1, 10, 100))
    boot = [agent, "boot", "--root"]
    rivals = {
        "boot": (boot, usual),
        "curl": (curl, usual),
        "script": ([PLAIN_BOOT], usual),
        "boot x10": (boot, tenfold),
        "boot x100": (boot, hundredfold),
    }
    costs: dict[str, list[Cost]] = {name: [] for name in rivals}
    attributes = {"cluster": "hpc", "enable-guest-attributes": "TRUE", "mill-munge-secret": "key"}
    for index in range(rounds):
        for name, (command, bundle) in rivals.items():
            control(address, "PUT", f"vms/{NODE}", json.dumps({"attributes": attributes}))
            control(address, "PUT", "project/attributes/hpc_slurm_config", bundle)
            control(address, "PUT", CONFIG)
            root = [] if command is curl else [f"{scratch}/{name}-{index}"]
            costs[name].append(measure(command + root, environment))
            if root:
                signals = control(address, "GET", f"vms/{NODE}/guest-attributes")
                assert b"READY" in signals and b"mill/status" in signals, signals
                assert b"READY" in control(address, "GET", f"{CONFIG}/variables")
            control(address, "DELETE", CONFIG)
    assert files_in(scratch / "boot-0") == files_in(scratch / "script-0")

    control(address, "PUT", "project/attributes/hpc_slurm_config", usual)
    peaks = peak_mib([*boot, f"{scratch}/peak"], environment), peak_mib(curl, {})
    kind = subprocess.check_output(["findmnt", "-nfoFSTYPE", "-T", scratch], text=True).strip()
    print(f"on {kind}, medians of {rounds} interleaved rounds, load {os.getloadavg()[0]:.1f}")
    cpu = {name: statistics.median(cost.cpu_ms for cost in costs[name]) for name in rivals}
    for name in rivals:
        wall_ms = statistics.median(cost.wall_ms for cost in costs[name])
        print(f"  {name:10}{cpu[name]:8.2f} ms CPU{wall_ms:8.1f} ms wall")
    print(f"  peak memory: boot {peaks[0]:.1f} MiB, curl {peaks[1]:.1f} MiB")
    print(f"  boot / curl: {cpu['boot'] / cpu['curl']:.2f}")
    print(f"  boot / script: 1/{cpu['script'] / cpu['boot']:.0f}")
    steps = cpu["boot x10"] / cpu["boot"], cpu["boot x100"] / cpu["boot x10"]
    print(f"  ten times the bundle: {steps[0]:.1f}, and again: {steps[1]:.1f}")


def main() -> None:
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    agent, rounds = os.path.abspath(sys.argv[1]), int(sys.argv[3]) if sys.argv[3:] else 100
    listen = [sys.argv[2], "--listen", "127.0.0.1:0"]
    with subprocess.Popen(listen, stdout=subprocess.PIPE, text=True) as emulator:
        try:
            assert emulator.stdout
            address = emulator.stdout.readline().split()[-1]
            control(address, "POST", "secrets/key", "k" * 128)
            # One VM boots hundreds of times here, which Google's quotas would not allow.
            limits = {"guest_window_ms": 0, "quota_window_ms": 0}
            control(address, "PATCH", "options", json.dumps(limits))
            for place in "/var/tmp", "/dev/shm":
                with tempfile.TemporaryDirectory(dir=place) as scratch:
                    compare(address, agent, Path(scratch), rounds)
        finally:
            emulator.kill()


if __name__ == "__main__":
    main()
