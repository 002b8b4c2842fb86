"""Compares check and lint with real Slurm on random configs. Start it through ./run."""

import argparse
import json
import os
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

from case import VERSIONS
from generate import FIRST_ROUND

VERDICTS = ["accepts", "drains", "will-not-start"]
REASONS = [
    "Low RealMemory",
    "Low socket*core*thread count",
    "Low CPUs",
    "Low TmpDisk",
    "count reported lower than configured",
    "count too low",
    "reported but not configured",
    "doesn't match socket boundaries",
    "Invalid GRES Links value",
    "RestrictedCoresPerGPU",
]
JOBS = ["jobs ran, as lint was silent", "jobs failed, as lint warned"]
TABLES = ["keys tried", "plugin names tried"]
ISOLATE = ["unshare", "--net", "--mount", "--uts", "--ipc", "--pid", "--fork", "--kill-child"]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tests/differential/run", description=__doc__)
    parser.add_argument("--cases", type=int, default=FIRST_ROUND, help="default: %(default)s")
    parser.add_argument("--seed", type=int, default=1, help="default: %(default)s")
    parser.add_argument("--jobs", type=int, default=2 * (os.cpu_count() or 1))
    parser.add_argument("--reuse", action="store_true", help="keep Slurm's answers of earlier runs")
    parser.add_argument(
        "--no-tables", dest="tables", action="store_false", help="skip the keys and plugin names"
    )
    parser.add_argument("--cache", type=os.path.abspath, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--agent", type=os.path.abspath, required=True, help=argparse.SUPPRESS)
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    shutil.rmtree(Path(options.cache) / "failures", ignore_errors=True)
    script = [*ISOLATE, sys.executable, "-B", str(Path(__file__).with_name("worker.py"))]
    results, sink = os.pipe()
    workers = [
        subprocess.Popen([*script, json.dumps(vars(options) | {"share": share})], stdout=sink)
        for share in range(options.jobs)
    ]
    os.close(sink)

    tally: Counter[str] = Counter()
    with open(results) as lines:
        for result in map(json.loads, lines):
            tally.update(result["tally"])
            tally.update(reason for reason in REASONS if reason in (result["reason"] or ""))
            if result["complaint"]:
                tally["disagreements"] += 1
                print(result["complaint"], end="\n\n", flush=True)
    statuses = [worker.wait() for worker in workers]

    totals = ["unknown without the machine", "suggestions applied", *JOBS, *TABLES, "disagreements"]
    releases = [f"agree on {version}" for version in VERSIONS]
    for name in ["comparisons", *releases, *VERDICTS, *REASONS, *totals]:
        print(f"{tally[name]:6}  {name}")
    unreached = [name for name in VERDICTS + REASONS + JOBS if not tally[name]]
    if unreached:
        print(f"not reached: {', '.join(unreached)}")
    is_complete = not any(statuses) and tally["comparisons"] == options.cases * len(VERSIONS)
    is_complete &= all(tally[name] for name in TABLES) if options.tables else options.cases > 0
    is_thorough = not unreached or options.cases < FIRST_ROUND
    return 0 if is_complete and is_thorough and not tally["disagreements"] else 1


if __name__ == "__main__":
    sys.exit(main())
