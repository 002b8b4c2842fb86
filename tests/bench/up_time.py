"""Times `mill up` against the guide with real gcloud, from an empty project to ready machines.

usage: tests/guide/run --script tests/bench/up_time.py
Exits 1 if a target is missed. The images cost neither side any time.
"""

import io
import os
import resource
import sys
import tempfile
import time
from contextlib import closing, redirect_stdout
from datetime import datetime
from pathlib import Path

from harness.cloud import Cloud
from machines import Machines
from project import SampleOperator, build_images, empty_project
from reader import Reader

REPLY_MS, OPERATION_MS = 500, 10_000
MAX_SHARE, MAX_ROUND_TRIPS = 1 / 3, 6


def slow_project() -> Cloud:
    reply, operation = [REPLY_MS] * 2, [OPERATION_MS] * 2
    return empty_project(
        reply_ms=reply, list_ms=reply, operation_ms=operation, vm_operation_ms=operation
    )


def round_trips(cloud: Cloud) -> int:
    """The longest series of requests in which each came after the reply to the one before."""
    count, answered = 0, 0.0
    for request in cloud.call("GET", "requests"):
        arrived = datetime.fromisoformat(request["time"]).timestamp()
        if arrived >= answered:
            count, answered = count + 1, arrived + REPLY_MS / 1000 - 0.001
    return count


def time_the_guide(home: Path) -> float:
    with closing(slow_project()) as cloud:
        with closing(Reader(cloud, home)) as reader, closing(Machines(cloud, home)):
            started = time.monotonic()
            reader.follow("mill-agent wait")
            seconds = time.monotonic() - started
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"the guide: {seconds:.0f} s, with {usage.ru_utime + usage.ru_stime:.0f} s of CPU time")
    return seconds


def time_mill(home: Path) -> tuple[float, int]:
    with closing(slow_project()) as cloud, redirect_stdout(io.StringIO()):
        operator = SampleOperator(cloud, home)
        build_images(cloud)
        with closing(Machines(cloud, home)):
            started = time.monotonic()
            operator.run("up", "--yes")
            seconds = time.monotonic() - started
        cloud.call("DELETE", "requests")
        operator.run("plan")
        return seconds, round_trips(cloud)


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        guide = time_the_guide(Path(folder, "guide"))
        up, trips = time_mill(Path(folder, "mill"))
    print(f"mill up: {up:.0f} s, {up / guide:.2f} of the guide's (target: {MAX_SHARE:.2f})")
    print(f"a plan with nothing to do: {trips} round trips (target: {MAX_ROUND_TRIPS})")
    print("load averages: {:.1f} {:.1f} {:.1f}".format(*os.getloadavg()))
    return int(up / guide > MAX_SHARE or trips > MAX_ROUND_TRIPS)


if __name__ == "__main__":
    sys.exit(main())
