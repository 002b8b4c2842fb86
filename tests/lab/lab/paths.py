"""Where `tests/lab/build` leaves its products."""

from harness.paths import BASE, TARGET

BUILT = TARGET / "lab"

IMAGE = BUILT / "disk.raw"
BASE_IMAGE = BASE / "disk.raw"
CLOUD_INIT_IMAGE = BUILT / "cloud-init.raw"
KERNEL = BUILT / "vmlinux"
SOFTWARE_DISK = BUILT / "software.raw"
LOGS = BUILT / "logs"
