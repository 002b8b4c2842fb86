"""The network and the emulated cloud that a cluster's VMs share."""

import shutil
import tempfile
from pathlib import Path

from .cloud import Cloud
from .network import CLOUD, Network


class Zone:
    def __init__(self, logs: Path) -> None:
        self.logs = logs
        shutil.rmtree(logs, ignore_errors=True)
        logs.mkdir(parents=True)
        # Under /tmp, since sockets' paths must be short.
        self.scratch = Path(tempfile.mkdtemp(prefix="mill-", dir="/tmp"))
        self.network = Network(self.scratch, logs)
        self.cloud = Cloud(CLOUD)

    def close(self) -> None:
        self.cloud.close()
        self.network.close()
        shutil.rmtree(self.scratch)
