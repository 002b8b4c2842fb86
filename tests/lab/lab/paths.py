"""Where `tests/lab/build` leaves its products."""

import os
from pathlib import Path

REPO = Path(__file__).resolve().parents[3]
BUILT = Path(os.environ.get("MILL_LAB_DIR", REPO / "target/lab"))

AGENT = BUILT / "mill-agent"
EMULATOR = BUILT / "emulator"
IMAGE = BUILT / "disk.raw"
BASE_IMAGE = BUILT / "base.raw"
CLOUD_INIT_IMAGE = BUILT / "cloud-init.raw"
KERNEL = BUILT / "vmlinux"
SOFTWARE_DISK = BUILT / "software.raw"
SSH_KEY = BUILT / "ssh-key"
LOGS = BUILT / "logs"
STARTER_CONFIG = REPO / "examples/starter-config"
