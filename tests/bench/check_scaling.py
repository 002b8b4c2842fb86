#!/usr/bin/env python3
"""Times `mill-agent check` against the size of the cluster.

usage: tests/bench/check_scaling.py PATH_TO_MILL_AGENT
Exits 1 if a target is missed.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

HEAD = (
    "ClusterName=xc\nSlurmctldHost=xc-control\nGresTypes=gcecpu\n"
    "NodeName=DEFAULT State=CLOUD Sockets=1 ThreadsPerCore=2\n"
)
KEYS = "CoresPerSocket=2 RealMemory=15880 Gres=gcecpu:c2:no_consume"
HARDWARE = "CPUs=4 SocketsPerBoard=1 CoresPerSocket=2 ThreadsPerCore=2 RealMemory=16041\n"
MAX_RANGE_RATIO = 1.2
# Ten times the lines may take this much more than ten times as long, for caches that overflow.
MAX_GROWTH_PER_LINE = 1.3


def ranges(nodes: int) -> tuple[str, str]:
    """Three lines that declare `nodes` in all, and the last node."""
    lists = [f"xc-node-{kind}-[1-{nodes // 3}]" for kind in "abc"]
    lines = "".join(f"NodeName={names} {KEYS}\n" for names in lists)
    return f"{lines}PartitionName=p Nodes={','.join(lists)}\n", f"xc-node-c-{nodes // 3}"


def separate(nodes: int) -> tuple[str, str]:
    lines = "".join(f"NodeName=xc-node-a-{n} {KEYS}\n" for n in range(1, nodes + 1))
    return f"{lines}PartitionName=p Nodes=ALL\n", f"xc-node-a-{nodes}"


def cpu_ms(command: list[str]) -> float:
    """User and system time, which other load disturbs less than it does wall time."""
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    return (usage.ru_utime + usage.ru_stime) * 1000


def medians(agent: str, version: str, configs: list[tuple[str, str]], rounds: int) -> list[float]:
    """Takes the configs in turn, so that a slow spell hits all alike."""
    with tempfile.TemporaryDirectory() as scratch:
        hardware, commands = Path(scratch, "hardware"), []
        hardware.write_text(HARDWARE)
        for index, (lines, node) in enumerate(configs):
            conf = Path(scratch, f"{index}.conf")
            conf.write_text(HEAD + lines)
            command = [agent, "check", "--json", "--slurm-version", version, "--node", node]
            command += ["--slurm-conf", str(conf), "--hardware", str(hardware)]
            verdict = json.loads(subprocess.run(command, stdout=subprocess.PIPE).stdout)
            if verdict["slurm"] != "accepts":
                sys.exit(f"the node was to be accepted: {verdict}")
            commands.append(command)
        times = [[cpu_ms(command) for command in commands] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def main() -> int:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    few, many = medians(sys.argv[1], "24.11", [ranges(3), ranges(24_000)], rounds=501)
    print(f"3 lines, 3 nodes       {few:8.2f} ms")
    print(f"3 lines, 24,000 nodes  {many:8.2f} ms  {many / few:.2f} times as long")

    sizes = [10_000, 25_000, 50_000, 100_000]
    # Slurm 24.11 takes no more than 65,536 nodes.
    times = medians(sys.argv[1], "22.05", [separate(size) for size in sizes], rounds=11)
    per_line = [time * 1000 / size for size, time in zip(sizes, times, strict=True)]
    for size, time, each in zip(sizes, times, per_line, strict=True):
        print(f"{f'{size:,} lines':22} {time:8.2f} ms  {each:.2f} microseconds a line")
    is_met = many / few <= MAX_RANGE_RATIO and per_line[-1] / per_line[0] <= MAX_GROWTH_PER_LINE
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
