"""What the `run` scripts have built."""

import os
from pathlib import Path

REPO = Path(__file__).resolve().parents[2]
TARGET = REPO / os.environ.get("CARGO_TARGET_DIR", "target")
STARTER_CONFIG = REPO / "examples/starter-config"

AGENT = Path(os.environ.get("MILL_AGENT", TARGET / "debug/mill-agent"))
EMULATOR = Path(os.environ.get("MILL_EMULATOR", TARGET / "debug/gce-emulator"))
MILL = Path(os.environ.get("MILL_OPERATOR", TARGET / "debug/mill"))
# What image/base/build made.
BASE = Path(os.environ.get("MILL_BASE", TARGET / "base"))
SSH_KEY = BASE / "build-key"
