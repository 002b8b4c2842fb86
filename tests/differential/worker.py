"""Does a share of the work inside namespaces of its own, and prints a JSON line for each item."""

import argparse
import json
import os
import sys
from pathlib import Path

import tables
from case import VERSIONS
from daemons import bring_up_loopback, sh
from generate import generate
from trial import Trial


def send(result: dict[str, object]) -> None:
    # One short write is never split, so the workers can share a pipe.
    os.write(sys.stdout.fileno(), json.dumps(result).encode() + b"\n")


def main() -> None:
    options = argparse.Namespace(**json.loads(sys.argv[1]))
    scratch = Path(options.cache) / "scratch"
    scratch.mkdir(exist_ok=True)
    sh("mount", "-t", "tmpfs", "scratch", scratch)
    bring_up_loopback()
    trials = [Trial(options, version, scratch) for version in VERSIONS]
    if options.tables:
        for trial in trials[options.share :: options.jobs]:
            for result in tables.compare(trial, [other.slurm for other in trials]):
                send(result)
    for number in range(options.share, options.cases, options.jobs):
        for trial in trials:
            send(trial.run(number, generate(options.seed, number)))


if __name__ == "__main__":
    main()
